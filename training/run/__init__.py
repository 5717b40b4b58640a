"""Training, playing and collecting episodes, in this process, in parallel or on a cluster."""
