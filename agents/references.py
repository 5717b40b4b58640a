"""Reference lines. They are told the truth, so they are not competitors."""

from dataclasses import dataclass
from typing import Any, ClassVar

from strat_env.agents.protocol import LINEAR, THRESHOLD, BuiltIn


class BestFixed(BuiltIn):
    """Holds the decision that earns most over the whole episode."""

    name = "best-fixed"
    needs = ("truth",)
    fits: ClassVar[tuple[str, ...]] = (THRESHOLD, LINEAR)
    single_threshold = waits_for_outcomes = False

    @dataclass(frozen=True)
    class Settings:
        """A reference line has no settings."""

    def _start(self, observation: Any) -> Any:
        return self._knowledge.truth


class BestSchedule(BestFixed):
    """Follows the plan: a threshold for each round. It recommends the best one to hold."""

    name = "best-schedule"
    fits = (THRESHOLD,)

    def _start(self, observation: Any) -> Any:
        assert self._knowledge.plan is not None
        self._planned = iter(self._knowledge.plan())
        return super()._start(observation)

    def act(self, observation: Any) -> Any:
        super().act(observation)
        return next(self._planned)


REFERENCE_LINES = (BestFixed.name, BestSchedule.name)
