"""Stable-Baselines3 baselines. Only `settings` and `folder` import without the `rl` extra."""
