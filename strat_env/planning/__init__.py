"""The best threshold and the best schedule of every kind of world, and the long-run model that changes people."""
