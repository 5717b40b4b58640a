"""Questions about a scenario: its optimum, its stability, and whether it keeps the theory's assumptions."""
