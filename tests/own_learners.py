"""Learners and a response as users write them, for tests that load them by name."""

import os
import signal
from pathlib import Path

from support import overshoot

import strat_env


@strat_env.register_response("own_overshoot")
def own_overshoot(features, threshold, rng, context, margin):
    return overshoot(features, threshold, rng, context, margin=margin)


class Constant:
    needs = ()

    def __init__(self, threshold=1.0):
        self.threshold = threshold

    def reset(self, rules, knowledge, rng):
        self._rng = rng

    def act(self, observation):
        return self.threshold

    def update(self, observation, reward):
        pass

    def recommend(self):
        return self.threshold


class Flaky(Constant):
    def recommend(self):
        return 1 / int(self._rng.integers(2))


class Stops(Constant):
    """Sends its own process the signal that a file in the working folder names, once."""

    def recommend(self):
        order = Path("signal")
        if order.exists():
            name = order.read_text()
            order.unlink()
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
            os.kill(os.getpid(), getattr(signal, name))
        return self.threshold
