"""Pure numerical routines over arrays."""
