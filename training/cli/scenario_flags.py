"""The flags that say who the agents are, and the environment keywords that they amount to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from strat_env import checks
from strat_env.agents.protocol import LINEAR
from strat_env.agents.tasks.edits import edit_scenario, is_shorthand
from strat_env.model.costs import PowerCost, benefit_factors
from strat_env.model.loss import Loss
from strat_env.model.responses import Noisy
from strat_env.model.scenario import Scenario
from strat_env.model.scenario_files import scenario_text
from strat_env.model.table import TablePopulation
from strat_env.planning.bounds import range_with_best_rule
from strat_env.planning.robust import TYPES, as_range, share_corners
from strat_env.training.cli.decision_flags import LossFlags, flag_number
from strat_env.training.cli.options import Plugins, assignments, require_writable
from strat_env.training.cli.table_flags import TableFlags, column
from strat_env.training.plan.plan import listed
from strat_env.training.plan.plugins import import_user_module
from strat_env.training.plan.tasks import CUSTOM, find_spec, kind_of
from strat_env.training.store import outputs

Span = tuple[float, float]
_BEHAVIOUR = ("margin", "benefit_spread")
_COLUMN_LISTS = ("features", "mutable", "ignore")


def _span(text: str) -> Any:
    return typer.Option(metavar="X[:Y]", help=f"{text} For solve, also a range.")


@dataclass(frozen=True)
class ScenarioFlags(LossFlags, TableFlags):
    env: Annotated[
        str | None, typer.Option(metavar="ID", help="An environment; compare takes several, with commas.")
    ] = None
    scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A scenario file, in place of the environment's.")
    ] = None
    set: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="A keyword of the environment, a field of the scenario, or LEARNER.SETTING.",
        ),
    ] = None
    plugin: Plugins = None
    features: Annotated[str | None, column("Linear rules: the feature columns, with commas. By default all.")] = None
    mutable: Annotated[str | None, column("Linear rules: those that can be gamed. By default all.")] = None
    ignore: Annotated[str | None, column("Linear rules: columns to leave out.")] = None
    reach: Annotated[str | None, _span("The most by which anyone will move the score.")] = None
    rational: Annotated[str | None, _span("The share who move exactly onto the threshold.")] = None
    noisy: Annotated[str | None, _span("The share who misjudge it.")] = None
    non_strategic: Annotated[str | None, _span("The share who never move; by default the rest.")] = None
    sigma: Annotated[str | None, _span("By how much the noisy misjudge it.")] = None
    margin: Annotated[float | None, typer.Option(help="How far past the threshold the noisy aim.")] = None
    benefit_spread: Annotated[
        float | None, typer.Option(help="How much people differ in what acceptance is worth, as a log deviation.")
    ] = None
    thresholds: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="The allowed range; by default from the table.")
    ] = None
    write_scenario: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the scenario that these flags amount to.")
    ] = None

    def span(self, name: str) -> Span | None:
        text, flag = getattr(self, name), f"--{name.replace('_', '-')}"
        if text is None:
            return None
        try:
            numbers = [flag_number(part) for part in text.split(":")]
        except ValueError:
            raise ValueError(f"{flag} takes a number, or a range such as 0.2:0.6, not {text!r}") from None
        return as_range(flag, numbers[0] if len(numbers) == 1 else tuple(numbers))  # type: ignore[arg-type]

    @property
    def shares(self) -> dict[str, Span] | None:
        named = {name: span for name in TYPES if (span := self.span(name))}
        if self.sigma is not None and self.data is not None and not named:
            return {"noisy": (1.0, 1.0)}
        if list(named) == ["non_strategic"]:  # the others are rational, or noisy if there is a sigma
            return named | {"rational" if self.sigma is None else "noisy": (0.0, 1.0)}
        return named or None

    @property
    def amount_columns(self) -> dict[str, str]:
        """The table's columns of money, as keywords of `read_rows`. Only `solve` has any."""
        return {}

    @property
    def has_ranges(self) -> bool:
        return any(span and span[0] < span[1] for span in map(self.span, ("reach", "sigma", *TYPES)))

    @property
    def edits(self) -> dict[str, Any]:
        by_flag, by_set = self._behaviour(), assignments("--set", self.set)
        for key, value in by_set.items():
            key = key.removeprefix("scenario.")
            name = key.removeprefix("share.").removeprefix("loss.")
            differs = key in by_flag and not np.array_equal(by_flag[key], value)
            if (differs and getattr(self, name) is not None) or (key == "scenario" and (self.data or self.scenario)):
                flag = "data" if key == "scenario" and self.data else name.replace("_", "-")
                raise ValueError(f"--{flag} and --set {key} set the same thing: give one of them")
        return by_flag | by_set

    def resolve(self, default_env: str | None, *, ranges: bool = False) -> tuple[list[str], dict[str, Any]]:
        """Returns the environments' ids and their keywords. A range counts as its middle."""
        if self.has_ranges and not ranges:
            raise ValueError("only solve takes ranges: give the reach, sigma and the shares one value each")
        if self.data and self.scenario:
            raise ValueError("give either --data or --scenario, not both")
        require_writable(self.write_scenario, is_folder=False)
        for plugin in self.plugin or ():
            import_user_module(plugin)
        keywords = self.edits
        is_custom = self.data or self.scenario or "scenario" in keywords
        ids = listed(
            self.env or ("Linear-v0" if self.features or self.mutable else CUSTOM if is_custom else default_env or "")
        )
        if not ids:
            raise ValueError("say who the agents are, with --env ID, --scenario FILE or --data FILE")
        if LINEAR in [kind_of(find_spec(env_id)) for env_id in ids]:
            return ids, self._linear(keywords)
        self.refuse(_COLUMN_LISTS, "is for linear rules")
        if self.data is None:
            of_a_table = ("score", "label", "lower_is_better", *self.table_options, *self.amount_columns)
            self.refuse(of_a_table, "is about a table, so it needs --data")
            return ids, keywords | ({"scenario": self.scenario} if self.scenario else {})
        return ids, keywords | {"scenario": self._table(self.data, keywords)}

    def refuse(self, names: Sequence[str], reason: str) -> None:
        for name in names:
            value = getattr(self, name)
            if value is not None and value is not False and value != []:
                raise ValueError(f"--{name.replace('_', '-')} {reason}")

    def _behaviour(self) -> dict[str, Any]:
        """Returns the flags of behaviour as edits to the scenario. They are checked before any table is read."""
        edits: dict[str, Any] = {}
        if reach := self.span("reach"):
            edits["reach"] = (checks.number("--reach", reach[0], above=0) + reach[1]) / 2
        if sigma := self.span("sigma"):
            edits["sigma"] = (Noisy(sigma[0]).sigma + sigma[1]) / 2
        if self.shares is not None:
            middle = np.round(share_corners(self.shares).mean(axis=0), 12).tolist()
            edits |= {f"share.{name}": share for name, share in zip(TYPES, middle, strict=True)}
            if self.data is not None and bool(middle[2]) != bool(sigma):
                raise ValueError("--noisy and --sigma go together: noisy agents need a sigma, and a sigma needs them")
        if self.thresholds is not None:
            edits["thresholds"] = checks.interval("--thresholds", self.span("thresholds"))
        if self.benefit_spread is not None:
            edits["benefit_spread"] = checks.number("--benefit-spread", self.benefit_spread, at_least=0)
        if self.margin is not None:
            edits["margin"] = checks.number("--margin", self.margin)
        return edits | {f"loss.{name}": weight for name, weight in self.given_weights.items()}

    def loss_of(self, table: TablePopulation, edits: dict[str, Any]) -> Loss:
        return Loss(**{name: edits.get(f"loss.{name}", 1.0) for name in ("false_accept", "false_reject")})

    def _table(self, file: Path, edits: dict[str, Any]) -> Scenario:
        reach = self.span("reach")
        if self.score is None or self.label is None or reach is None:
            missing = next(name for name in ("score", "label", "reach") if getattr(self, name) is None)
            raise ValueError(f"--data needs --score, --label and --reach, and --{missing} is missing")
        options = self.table_options | self.amount_columns | {"lower_is_better": self.lower_is_better}
        table = TablePopulation.from_file(file, self.score, self.label, **options)
        loss, own = self.loss_of(table, edits), self.span("thresholds")
        furthest = reach[1] * float(benefit_factors(self.benefit_spread or 0.0).max())
        thresholds = own or table.default_range(furthest, loss)
        scenario = Scenario(population=table, thresholds=thresholds, cost=PowerCost.with_reach(reach[1]), loss=loss)
        if own:
            return scenario
        # The table's range holds the best rule if nobody moves, and the reach beyond it. A mixture may do better.
        behaviour = {name: value for name, value in edits.items() if is_shorthand(name) or name == "benefit_spread"}
        return replace(scenario, thresholds=range_with_best_rule(edit_scenario(scenario, behaviour)))

    def _linear(self, keywords: dict[str, Any]) -> dict[str, Any]:
        self.refuse(("scenario", "score", "lower_is_better", "write_scenario", *_BEHAVIOUR), "is not for linear rules")
        if self.has_ranges:
            raise ValueError("ranges for the behaviour are not for linear rules")
        named = {"file": self.data, "label": self.label} | self.table_options
        named |= {"amounts": self.amount_columns or None}
        given = named | {name: getattr(self, name) for name in _COLUMN_LISTS}
        keywords = {key: value for key, value in given.items() if value is not None} | keywords
        for name in _COLUMN_LISTS:
            if isinstance(keywords.get(name), str):
                keywords[name] = listed(keywords[name])
        if isinstance(keywords.get("mutable"), list):
            keywords["mutable"] = [int(name) if str(name).isdigit() else name for name in keywords["mutable"]]
        return keywords

    def save(self, scenario: Scenario | None) -> None:
        path = self.write_scenario
        if path is None:
            return
        if scenario is None:
            raise ValueError("--write-scenario needs a fixed scenario, and this one is drawn anew each episode")
        outputs.write_file(path, scenario_text(scenario, path.parent), replace=False)
