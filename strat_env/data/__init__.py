"""Public data that ships with the package; README.md gives the credit."""
