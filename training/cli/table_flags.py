"""The flags that say how to read a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


@dataclass(frozen=True)
class TableFlags:
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table: CSV, TSV, xlsx or Parquet, compressed or not.")
    ] = None
    score: Annotated[str | None, column("The table's score.")] = None
    label: Annotated[str | None, column("Its outcome.")] = None
    positive_label: Annotated[
        str | None, typer.Option(metavar="VALUE", help="The outcome that deserves acceptance.")
    ] = None
    group: Annotated[list[str] | None, column("Report each of these groups. Several columns are crossed.")] = None
    weight: Annotated[str | None, column("The rows' weights.")] = None
    count: Annotated[str | None, column("How many people each row stands for.")] = None
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="Accept scores at or below the threshold.")
    ] = False
    decimal: Annotated[
        str | None, typer.Option(metavar=". or ,", help="The decimal mark, if the table is ambiguous.")
    ] = None
    missing: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A code for a missing value, such as -9999. Repeatable.")
    ] = None
    real: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="A true value that looks like such a code. Repeatable.")
    ] = None

    @property
    def table_options(self) -> dict[str, Any]:
        """The flags that were given, as keywords of `read_rows`."""
        options = {
            "positive_label": self.positive_label,
            "group": self.group[0] if self.group and len(self.group) == 1 else self.group or None,
            "weight": self.weight,
            "count": self.count,
            "decimal": self.decimal,
            "missing": self.missing,
            "real": self.real,
        }
        return {name: value for name, value in options.items() if value not in (None, [])}
