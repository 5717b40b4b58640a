"""Scenarios as plain data and as TOML files. A file is data: it never runs code."""

import os
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Protocol

import scipy  # it loads `stats` at the first use
import tomli_w
from pydantic import ConfigDict, Field

from strat_env import checks
from strat_env.files.schema import TomlSection, parse, require_version
from strat_env.model.context import Response, Share
from strat_env.model.costs import Cost, PowerCost
from strat_env.model.dynamics import Dynamics
from strat_env.model.fico import FicoPopulation
from strat_env.model.group import Group
from strat_env.model.histogram import HistogramPopulation
from strat_env.model.loss import Loss
from strat_env.model.parametric import Normal
from strat_env.model.population import Population
from strat_env.model.registry import COSTS, RESPONSES, SHARES, Registry
from strat_env.model.shares import Responses, constant_shares, with_shares
from strat_env.model.table import TablePopulation

VERSION = 1
Number = Annotated[float, Field(strict=True)]
Probability = Annotated[Number, Field(ge=0, le=1)]
# The keys that each kind of population needs, and those that it may have.
_KINDS = {
    "file": (
        ["file", "score", "label"],
        ["group", "weight", "count", "positive_label", "lower_is_better", "decimal", "missing", "real"],
    ),
    "dataset": (["dataset"], ["group", "by_group"]),
    "edges": (["edges", "negative_masses", "positive_masses"], ["lower_is_better"]),
    "negative": (["negative", "positive"], ["positive_rate"]),
}


class _Distribution(TomlSection):
    model_config = ConfigDict(extra="allow")
    distribution: str


class _Population(TomlSection):
    positive_rate: Number = 0.5
    negative: _Distribution | None = None
    positive: _Distribution | None = None
    dataset: str | None = None
    by_group: bool = False
    edges: list[Number] = Field(default_factory=list)
    negative_masses: list[Number] = Field(default_factory=list)
    positive_masses: list[Number] = Field(default_factory=list)
    file: Path | None = None
    score: str = ""
    label: str = ""
    group: str | list[str] | None = None
    weight: str | None = None
    count: str | None = None
    missing: list[str | Number] | str | Number | None = None
    real: list[str | Number] | str | Number | None = None
    positive_label: str | bool | int | float | None = None
    lower_is_better: bool = False
    decimal: str | None = None


class _Loss(TomlSection):
    false_accept: Number = 1.0
    false_reject: Number = 1.0


class _After(TomlSection):
    true_accept: Number = 0.0
    false_accept: Number = 0.0
    reject: Number = 0.0


class _Cycle(TomlSection):
    amplitude: Number
    period: Number
    phase: Number = 0.0


class _Dynamics(TomlSection):
    improvement: Probability = 0.0
    turnover: Probability = 0.0
    after: _After = Field(default_factory=_After)
    adaptation_rate: Number | None = None
    cycle: _Cycle | None = None


class _Group(TomlSection):
    name: str
    share: Number | None = None
    population: _Population | None = None
    cost: dict[str, Any] | None = None
    responses: list[dict[str, Any]] | None = None
    dynamics: _Dynamics | None = None
    benefit_spread: Number | None = None


class _Scenario(TomlSection):
    version: int = VERSION
    thresholds: list[Number]
    benefit: Number = 1.0
    benefit_spread: Number = 0.0
    dynamics: _Dynamics | None = None
    population: _Population | None = None
    cost: dict[str, Any] = Field(default_factory=dict)
    loss: _Loss = Field(default_factory=_Loss)
    responses: list[dict[str, Any]]
    groups: list[_Group] = Field(default_factory=list)


class _WithGroups(_Scenario):
    """Where every group has responses of its own, the scenario needs none."""

    responses: list[dict[str, Any]] = Field(default_factory=lambda: [{"type": "rational"}])


class _PlainData(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def scenario_text(scenario: _PlainData, folder: Path) -> str:
    """Returns the TOML for a file in this folder. Tables are named relative to it, so the two can move together."""
    data = scenario.to_dict()
    for holder in (data, *data.get("groups", [])):
        if "file" in holder.get("population", {}):
            relative = os.path.relpath(holder["population"]["file"], folder.resolve())
            holder["population"]["file"] = Path(relative).as_posix()
    return tomli_w.dumps(data)


def fields_from_data(data: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Returns the keywords of a Scenario. Tables are found relative to the folder."""
    if not isinstance(data, Mapping):
        raise ValueError(f"a scenario's data must be a dict, not {data!r}")
    require_version("scenario", data.get("version", VERSION), VERSION)
    spec = parse(_WithGroups, data)
    if not (spec.groups and all(group.responses for group in spec.groups)):
        parse(_Scenario, data)
    # Whatever is quick to check comes before a table is read.
    thresholds = checks.interval("thresholds", spec.thresholds)
    benefit = checks.number("benefit", spec.benefit, above=0)
    cost, responses, loss = cost_from(spec.cost, benefit), responses_from(spec.responses), Loss(**dict(spec.loss))
    groups = [
        Group(
            unicodedata.normalize("NFC", group.name),  # as a table's names are
            group.share,
            cost=None if group.cost is None else cost_from(group.cost, benefit),
            dynamics=_dynamics(group.dynamics),
            benefit_spread=group.benefit_spread,
            responses=None if group.responses is None else responses_from(group.responses),
            population=_population(group.population, folder),
        )
        for group in spec.groups
    ]
    return {
        "thresholds": thresholds,
        "population": _population(spec.population, folder),
        "responses": responses,
        "cost": cost,
        "benefit": benefit,
        "benefit_spread": spec.benefit_spread,
        "dynamics": _dynamics(spec.dynamics),
        "loss": loss,
        "groups": groups,
    }


def _dynamics(spec: _Dynamics | None) -> Dynamics | None:
    return None if spec is None else Dynamics(**spec.model_dump(exclude_none=True))


def cost_from(data: Mapping[str, Any], benefit: float = 1.0) -> Cost:
    """Builds a cost. A power cost may give its `reach`, at this benefit, in place of its scale."""
    keywords = dict(data)
    kind = str(keywords.pop("type", "power"))
    if kind == "power":
        checks.keys("key of the cost 'power':", keywords, ["scale", "reach", "exponent", "type"])
        if "reach" in keywords:
            if "scale" in keywords:
                raise ValueError("cost: give either reach or scale, not both: each decides the other")
            return PowerCost.with_reach(**keywords, benefit=benefit)
    cost: Cost = COSTS.build(kind, keywords)
    return cost


def response_from(data: Mapping[str, Any], registry: Registry = RESPONSES) -> tuple[Response, Share]:
    keywords = dict(data)
    if "type" not in keywords:
        raise ValueError(f"a response needs a type, but {keywords} has none. Known: {', '.join(registry.entries)}.")
    share = keywords.pop("share", 1.0)
    if isinstance(share, Mapping):
        share = SHARES.build(str(share.get("type")), {key: share[key] for key in share if key != "type"})
    return registry.build(str(keywords.pop("type")), keywords), share


def responses_from(entries: list[dict[str, Any]]) -> Responses:
    responses = with_shares([response_from(entry) for entry in entries])
    constant_shares(responses)
    return responses


def _population(spec: _Population | None, folder: Path) -> Population | None:
    if spec is None:
        return None
    given = spec.model_fields_set
    kind = next((kind for kind in _KINDS if kind in given), "negative")
    needed, optional = _KINDS[kind]
    for key in needed:
        if key not in given or getattr(spec, key) is None:
            raise ValueError(
                f"population: {key} is missing. Give negative and positive; or dataset; or file, score and label; "
                "or edges, negative_masses and positive_masses."
            )
    if others := given - {*needed, *optional}:
        raise ValueError(f"population: {min(others)} does not go with {kind}")
    if spec.file is not None:
        options = {key: getattr(spec, key) for key in optional if key in given}
        return TablePopulation.from_file(folder / spec.file.expanduser(), spec.score, spec.label, **options)
    if kind == "dataset":
        checks.choice("dataset", spec.dataset, ["fico"])
        if isinstance(spec.group, list):
            raise ValueError(f"population: group is the name of one FICO group, not {spec.group}")
        return FicoPopulation(spec.group, by_group=spec.by_group)
    if kind == "edges":
        return HistogramPopulation(**{key: getattr(spec, key) for key in given})
    return Population(_frozen("negative", spec.negative), _frozen("positive", spec.positive), spec.positive_rate)


def _scipy_family(name: str) -> tuple[Any, list[str]]:
    """Returns a continuous family of `scipy.stats`, and the names of its shape arguments."""
    families = {key: value for key, value in vars(scipy.stats).items() if isinstance(value, scipy.stats.rv_continuous)}
    family = families[checks.choice("continuous scipy.stats distribution", name, families)]
    return family, (family.shapes or "").replace(",", " ").split()


def _frozen(name: str, spec: _Distribution | None) -> Any:
    assert spec is not None
    family, shapes = (Normal, []) if spec.distribution == "norm" else _scipy_family(spec.distribution)
    arguments = spec.model_extra or {}
    checks.keys(f"argument of population.{name} ({spec.distribution}):", arguments, [*shapes, "loc", "scale"])
    for shape in shapes:
        if shape not in arguments:
            raise ValueError(f"population.{name}: {spec.distribution} needs the argument {shape!r}")
    return family(**{key: checks.number(f"population.{name}.{key}", value) for key, value in arguments.items()})


def data_from_fields(scenario: Mapping[str, Any]) -> dict[str, Any]:
    """Reverses `fields_from_data`. A spread, groups and dynamics are written only if they are used."""
    data = {"version": VERSION, "thresholds": list(scenario["thresholds"]), "benefit": scenario["benefit"]}
    data |= _written(dict(scenario, benefit_spread=scenario["benefit_spread"] or None))
    return data | ({"groups": [_written(vars(group)) for group in scenario["groups"]]} if scenario["groups"] else {})


def _written(fields: Mapping[str, Any]) -> dict[str, Any]:
    writers: dict[str, Callable[[Any], Any]] = {
        "name": str,
        "share": float,
        "benefit_spread": float,
        "population": lambda population: population.to_dict(),
        "cost": lambda cost: dict(item for item in COSTS.describe(cost).items() if item != ("type", "power")),
        "responses": lambda responses: [
            RESPONSES.describe(response) | {"share": SHARES.describe(share) if callable(share) else share}
            for response, share in responses
        ],
        "loss": asdict,
        "dynamics": lambda dynamics: {key: value for key, value in asdict(dynamics).items() if value is not None},
    }
    return {key: write(fields[key]) for key, write in writers.items() if fields.get(key) is not None}
