"""Output folders: how their files are written and read, and when the work in them still counts."""
