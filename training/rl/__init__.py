"""Stable-Baselines3 baselines. `models` and `run` need the `rl` extra, so they are imported only when used."""
