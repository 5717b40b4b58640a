"""The flags that say what is at stake, and what a cut-off has to meet."""

from dataclasses import dataclass
from typing import Annotated

import typer

from strat_env import checks
from strat_env.decision.stakes import mean_stakes
from strat_env.decision.terms import Terms
from strat_env.files.rows import Rows
from strat_env.model.loss import Loss


def flag_number(text: str) -> float:
    """Reads a number, of which 65% is 0.65, as in a table."""
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


@dataclass(frozen=True)
class LossFlags:
    false_accept: Annotated[float | None, typer.Option(help="The weight of accepting label 0.")] = None
    false_reject: Annotated[float | None, typer.Option(help="The weight of rejecting label 1.")] = None

    @property
    def given_weights(self) -> dict[str, float]:
        given = {"false_accept": self.false_accept, "false_reject": self.false_reject}
        return {
            name: checks.number(f"--{name.replace('_', '-')}", value, above=0)
            for name, value in given.items()
            if value is not None
        }


@dataclass(frozen=True)
class DecisionFlags(LossFlags):
    current: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Today's cut-off, to set beside the recommended one.")
    ] = None
    min_acceptance: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Accept at least this share, after people respond.")
    ] = None
    max_acceptance: Annotated[
        str | None, typer.Option(metavar="SHARE", help="Accept at most this share, after people respond.")
    ] = None
    gain: Annotated[
        str | None, typer.Option(metavar="AMOUNT|COLUMN", help="The money earned by accepting label 1.")
    ] = None
    loss: Annotated[str | None, typer.Option(metavar="AMOUNT|COLUMN", help="The money lost by accepting label 0.")] = (
        None
    )

    @property
    def terms(self) -> Terms:
        numbers = {}
        for name in ("current", "min_acceptance", "max_acceptance"):
            if (text := getattr(self, name)) is not None:
                try:
                    numbers[name] = flag_number(text)
                except ValueError:
                    raise ValueError(f"--{name.replace('_', '-')} takes a number, not {text!r}") from None
        return Terms(**numbers)

    @property
    def amounts(self) -> tuple[float | str | None, float | str | None]:
        """The gain and the loss: each a number or a column's name, or both None."""
        if (self.gain is None) != (self.loss is None):
            raise ValueError("--gain and --loss go together: give both, each as an amount or a column")
        if self.gain is not None and self.given_weights:
            raise ValueError("--gain and --loss weigh the errors already: leave out --false-accept and --false-reject")
        return _amount("--gain", self.gain), _amount("--loss", self.loss)

    @property
    def money_columns(self) -> dict[str, str]:
        """The gain and the loss that are columns, as keywords of `read_rows`."""
        return {key: name for key, name in zip(("gain", "loss"), self.amounts, strict=True) if isinstance(name, str)}

    @property
    def constants(self) -> tuple[float | None, float | None]:
        """The gain and the loss, where they are the same for everyone."""
        gain, loss = (amount if isinstance(amount, float) else None for amount in self.amounts)
        return gain, loss

    def weights(self, rows: Rows | None = None) -> Loss:
        """Returns the weights of the two errors. With money they are the mean loss and the mean gain."""
        return mean_stakes(rows, *self.constants) or Loss(**self.given_weights)


def _amount(flag: str, text: str | None) -> float | str | None:
    try:
        number = float(text or "")
    except ValueError:
        return text
    return checks.number(flag, number, above=0)
