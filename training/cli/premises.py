"""Which of a scenario's inputs were measured, and which assumed."""

from collections.abc import Mapping, Sequence
from typing import Any

from strat_env.model.context import Share
from strat_env.model.fico import CREDIT, FicoPopulation
from strat_env.model.population import Population
from strat_env.model.registry import RESPONSES
from strat_env.model.scenario import Scenario
from strat_env.model.table import TablePopulation

_KINDS_OF_PEOPLE = {
    "rational": "Rational people move their score exactly onto the cut-off, if it is within their reach.",
    "noisy": "Noisy people try to reach the cut-off, and misjudge it by about sigma.",
    "non-strategic": "Non-strategic people never move.",
}


def measured(scenario: Scenario) -> list[str]:
    """Returns a phrase for each input that comes from data."""
    found = []
    for population in scenario.populations:
        if isinstance(population, TablePopulation):
            rows = population.records
            people = f" that stand for {rows.people:,} people" if rows.people != population.rows else ""
            left_out = f" ({rows.left_out:,} more left out for a missing value)" if rows.left_out else ""
            found.append(
                f"the scores and outcomes of {population.rows:,} rows{people}{left_out}, "
                f"{population.label_shares[1]:.1%} with label 1, taken as not yet gamed"
            )
        elif isinstance(population, FicoPopulation):
            found.append(f"real scores and outcomes ({CREDIT})")
    return list(dict.fromkeys(found))


def assumed(scenario: Scenario) -> list[str]:
    """Returns a phrase for each input that was stated."""
    loss = scenario.loss
    stakes = f"a false acceptance costs {loss.false_accept:g} and a false rejection {loss.false_reject:g}"
    return [*_of_people(scenario), stakes]


def as_sentences(measured: Sequence[str], assumed: Sequence[str]) -> list[str]:
    """Returns the phrases as sentences, with the meaning of each kind of people that they name."""
    stated = "; ".join(assumed)
    kinds = " ".join(meaning for word, meaning in _KINDS_OF_PEOPLE.items() if f" {word}" in stated)
    sentences = [*(f"Measured: {phrase}." for phrase in measured), f"Assumed, and not measured: {stated}."]
    return [*sentences, kinds] if kinds else sentences


def in_plain_words(scenario: Scenario) -> list[str]:
    """Returns the premises of a single cut-off as sentences. The decision states its own stakes."""
    return [
        *as_sentences(measured(scenario), _of_people(scenario)),
        "Moving a score changes the decision, but not the outcome. The people to come are like those described here.",
    ]


def for_groups(phrases: Mapping[str, str]) -> list[str]:
    """From a phrase for each group, returns each different one, with the groups that it is for unless that is all."""
    groups: dict[str, list[str]] = {}
    for name, phrase in phrases.items():
        groups.setdefault(phrase, []).append(name)
    return [phrase if len(groups) == 1 else f"for {', '.join(names)}: {phrase}" for phrase, names in groups.items()]


def _of_people(scenario: Scenario) -> list[str]:
    behaviours = {}
    for cohort in scenario.game.cohorts:
        reach = "your own cost" if cohort.context.reach is None else f"a reach of {cohort.context.reach:.4g}"
        if cohort.benefit_spread:
            reach += f" at the median benefit, with a spread of {cohort.benefit_spread:.4g}"
        kinds = [_response_text(response, share) for response, share in cohort.responses if share != 0]
        behaviours[cohort.name] = ", ".join([reach, *kinds])
    if any(type(population) is Population for population in scenario.populations):
        return ["the distributions of the scores", *for_groups(behaviours)]
    return for_groups(behaviours)


def _response_text(response: Any, share: Share) -> str:
    try:
        keys = RESPONSES.describe(response)
    except ValueError:
        keys = {"type": "your own response"}
    name = str(keys.pop("type")).replace("non_strategic", "non-strategic")
    shown = [f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}" for key, value in keys.items()]
    details = f" ({', '.join(shown)})" if keys else ""
    return f"{'a varying share' if callable(share) else f'{share:.0%}'} {name}{details}"
