"""The one step, the Gymnasium environments around it, and the worlds whose rule is a threshold."""
