"""Says in words which mechanisms are on in an episode."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym

from strat_env.model.game import Game
from strat_env.model.scenario import Scenario
from strat_env.planning.episodes import threshold_env


def mechanisms(env: gym.Env[Any, Any]) -> list[str]:
    """Returns a short phrase for each mechanism of the episode that `reset` began. It tells the truth, as a plan does.

    Where the world changes within the episode, the phrases describe its first scenario, and say when it changes.
    """
    bare = threshold_env(env)
    settings, ((_, scenario), *later) = bare.settings, bare.scenarios_ahead()
    game, phrases = scenario.game, []
    if game.group_names and not bare.group_names:
        phrases.append(f"{len(game.cohorts)} hidden segments")
    phrases += _behaviour(game)
    if game.has_dynamics:
        phrases += _dynamics(scenario, settings.adaptation_rate)
    elif settings.adaptation_rate < 1:
        phrases.append(f"lag (adaptation rate {settings.adaptation_rate:.2g})")
    if game.loss.false_accept != game.loss.false_reject:
        phrases.append(f"a false accept costs {game.loss.false_accept / game.loss.false_reject:.3g} true accepts")
    if settings.labels == "accepted":
        phrases.append("labels only for the accepted")
    if settings.outcome_delay:
        phrases.append(f"outcomes {settings.outcome_delay} round{'s' if settings.outcome_delay > 1 else ''} late")
    if later:
        phrases.append(f"a new world in round {', '.join(str(first + 1) for first, _ in later)}")
    return phrases


def _behaviour(game: Game) -> list[str]:
    reaches = [cohort.context.reach for cohort in game.cohorts]
    margins = [law.aim.margin for cohort in game.cohorts for law, _ in cohort.laws if law.aim and law.aim.margin]
    phrases = ["a cost that depends on the score"] if None in reaches else [f"a reach of {_span(reaches)}"]
    if margins:
        phrases.append(f"agents who aim past the threshold (margin {_span(margins)})")
    if any(callable(share) for cohort in game.cohorts for _, share in cohort.responses):
        phrases.append("gaming that depends on the score or the label")
    return phrases


def _dynamics(scenario: Scenario, adaptation_rate: float) -> list[str]:
    groups = [scenario.mirror(cohort.dynamics) for cohort in scenario.game.cohorts if cohort.dynamics]
    rates = [dynamics.adaptation_rate or adaptation_rate for dynamics in groups]
    cycles = [dynamics.cycle for dynamics in groups if dynamics.cycle and dynamics.cycle.amplitude]
    phrases = []
    if any(dynamics.improvement for dynamics in groups):
        phrases.append(f"real improvement (chance {_span(dynamics.improvement for dynamics in groups)})")
    for key, decision in (
        ("true_accept", "a true accept"),
        ("false_accept", "a false accept"),
        ("reject", "a rejection"),
    ):
        changes = [getattr(dynamics.after, key) for dynamics in groups]
        if any(changes):
            phrases.append(f"scores that change after {decision} (by {_span(changes)})")
    if min(rates) < 1:
        phrases.append(f"word of mouth (adaptation rate {_span(rates)})")
    if cycles:
        amplitude, period = _span(cycle.amplitude for cycle in cycles), _span(cycle.period for cycle in cycles)
        phrases.append(f"a cycle (amplitude {amplitude}, period {period} rounds)")
    return phrases


def _span(values: Iterable[Any]) -> str:
    """Returns the lowest and the highest value in words, or one if they look alike."""
    ordered = sorted(values)
    low, high = (f"{float(f'{end:.3g}') + 0.0:g}" for end in (ordered[0], ordered[-1]))
    return low if low == high else f"{low} to {high}"
