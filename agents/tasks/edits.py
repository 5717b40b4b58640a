"""Changes to who the agents are, by name: `sigma`, `reach`, `share.<type>`, or a path such as `cost.scale`."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from strat_env import checks
from strat_env.linear.behaviour import Shift
from strat_env.model.context import Response, Share
from strat_env.model.costs import PowerCost, is_power
from strat_env.model.loss import Loss
from strat_env.model.registry import RESPONSES
from strat_env.model.responses import Noisy, NonStrategic, Rational
from strat_env.model.scenario import Scenario, with_shares

SCENARIO_FIELDS = (
    "thresholds",
    "benefit",
    "benefit_spread",
    "population",
    "cost",
    "loss",
    "responses",
    "groups",
    "dynamics",
)
SHORTHANDS = ("sigma", "margin", "reach")
Pairs = list[tuple[Response, Share]]


def edit_scenario(scenario: Scenario, edits: Mapping[str, Any]) -> Scenario:
    """Returns the edited scenario. Shorthands leave alone a group that has its own cost and responses."""
    paths = {name: value for name, value in edits.items() if not is_shorthand(name)}
    # The range and the loss need no trip through plain data, which would read a table again.
    own = {
        "thresholds": list(scenario.thresholds),
        "benefit": scenario.benefit,
        "benefit_spread": scenario.benefit_spread,
        "loss": asdict(scenario.loss),
    }
    if paths and all(name.split(".")[0] in own and name != "loss" for name in paths):
        changed = with_paths(own, paths)
        checks.keys("key of loss", changed["loss"], asdict(scenario.loss))
        changed["loss"] = Loss(**changed["loss"])
        scenario = replace(scenario, **changed)
    elif paths:
        scenario = Scenario.from_dict(with_paths(scenario.to_dict(), paths))
    if len(paths) == len(edits):
        return scenario
    cost, responses = with_shorthands(scenario.cost, scenario.benefit, list(with_shares(scenario.responses)), edits)
    return replace(scenario, cost=cost, responses=responses)


def edit_generator(generator: Mapping[str, Any], edits: Mapping[str, Any]) -> dict[str, Any]:
    """Returns an edited generator of worlds. A key of its tables may have dots, as after.reject has."""
    edited = dict(generator)
    for name, value in edits.items():
        table, _, key = name.partition(".")
        edited[table] = {**edited.get(table, {}), key: value} if key else value
    return edited


def is_shorthand(name: str) -> bool:
    return name in SHORTHANDS or _whose_share(name) is not None


def _whose_share(name: str) -> str | None:
    parts = name.split(".")
    is_by_index = len(parts) == 3 and parts[::2] == ["responses", "share"]
    return parts[1] if is_by_index or (len(parts) == 2 and parts[0] == "share") else None


def with_paths(data: dict[str, Any], paths: Mapping[str, Any]) -> dict[str, Any]:
    data = dict(data)
    for name, value in paths.items():
        head, *rest = name.split(".")
        holder: Any = data
        key: Any = head
        if rest:
            data[head] = deepcopy(data.get(head) or {})
        for part in rest:
            holder = holder.setdefault(key, {}) if isinstance(holder, dict) else holder[key]
            if isinstance(holder, list) and part.isdigit() and int(part) < len(holder):
                key = int(part)
            elif isinstance(holder, dict):
                key = part
            else:
                raise ValueError(f"{name}: there is no {part!r} in {holder!r}; lists are numbered from 0")
        holder[key] = value
        if name.split(".")[-2:] in (["cost", "reach"], ["cost", "scale"]):  # each stands in place of the other
            other = "scale" if key == "reach" else "reach"
            if name.removesuffix(key) + other not in paths:
                holder.pop(other, None)
    return data


def with_shorthands(cost: Any, benefit: float, responses: Pairs, edits: Mapping[str, Any]) -> tuple[Any, Pairs]:
    if "reach" in edits:
        if not is_power(cost):
            raise ValueError("reach can be set only for a power cost")
        cost = PowerCost.with_reach(edits["reach"], cost.exponent, benefit)
    shares = {whose: value for name, value in edits.items() if (whose := _whose_share(name))}
    if "noisy" in shares and "sigma" in edits and not _has_noisy(responses):
        responses = [*responses, (Noisy(edits["sigma"]), 0.0)]
    if changes := {name: edits[name] for name in ("sigma", "margin") if name in edits}:
        if not _has_noisy(responses):
            raise ValueError(
                f"{next(iter(changes))} is set, but no response is noisy: give the noisy agents a share too"
            )
        responses = [
            (replace(response, **changes) if isinstance(response, Noisy) else response, share)
            for response, share in responses
        ]
    return cost, _with_shares(responses, shares) if shares else responses


def _with_shares(responses: Pairs, shares: Mapping[str, Any]) -> Pairs:
    """Sets the named shares. The others keep their proportions, and if there are none the rest is non-strategic."""
    responses, fixed = list(responses), {}
    for whose, value in shares.items():
        types = [_type_of(response) for response, _ in responses]
        if whose not in types and whose in ("rational", "non_strategic", "noisy") and value == 0:
            continue
        if whose not in types and whose in ("rational", "non_strategic"):
            responses.append((Rational() if whose == "rational" else NonStrategic(), 0.0))
            types.append(whose)
        if whose == "noisy" and whose not in types:
            raise ValueError("noisy agents need a sigma")
        if whose.isdigit() and int(whose) < len(types):
            position = int(whose)
        else:
            position = types.index(checks.choice("response", whose, types))
        fixed[position] = checks.number(f"the share of {whose}", value, at_least=0, at_most=1)
    old = [share for _, share in responses if not callable(share)]
    if len(old) < len(responses):
        raise ValueError("shares that are functions cannot be set by name")
    left, free = 1 - sum(fixed.values()), sum(share for at, share in enumerate(old) if at not in fixed)
    if left < -1e-6 or (left > 1e-6 and not free and any(isinstance(responses[at][0], NonStrategic) for at in fixed)):
        raise ValueError(f"the shares of the responses must sum to 1, but {dict(shares)} sum to {1 - left:g}")
    scaled: Pairs = [
        (response, fixed.get(at, old[at] * max(left, 0) / (free or 1))) for at, (response, _) in enumerate(responses)
    ]
    return scaled if free or left <= 1e-6 else [*scaled, (NonStrategic(), left)]


def _has_noisy(responses: Pairs) -> bool:
    return any(isinstance(response, Noisy) for response, _ in responses)


def _type_of(response: Response) -> str:
    if isinstance(response, Shift):
        return "shift"
    try:
        return str(RESPONSES.describe(response)["type"])
    except ValueError:
        return repr(response)
