"""Who the agents are and how they respond. Nothing here knows of environments."""
