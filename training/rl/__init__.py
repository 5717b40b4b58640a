"""Learners that are trained before they play: Stable-Baselines3's algorithms, and searches for schedules."""

import lazy_loader

# These two need the rl extra, so they load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["models", "run"])
