"""What to run: environments, learners and grids, checked before any work."""
