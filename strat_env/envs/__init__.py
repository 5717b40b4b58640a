"""The threshold environments."""
