"""From a history of gamed scores to the next cut-off. Inside, a higher score is always better."""
