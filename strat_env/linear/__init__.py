"""Several features and a linear rule."""
