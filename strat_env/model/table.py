"""A population given as rows of scores and outcomes."""

import hashlib
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.model.atoms import Atoms
from strat_env.model.population import Population


class TablePopulation(Population):
    """Each row is an atom, so a risk is the exact weighted sum over rows. Labels are 0 and 1."""

    def __init__(
        self,
        scores: ArrayLike,
        labels: ArrayLike,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        lower_is_better: bool = False,
    ) -> None:
        features = finite_column("scores", scores)
        self.rows = checks.count("the number of rows", len(features), limit=limits.ROWS)
        positive = binary_labels(labels, self.rows)
        masses = row_weights(weights, positive)
        self.sign = -1 if lower_is_better else 1
        features = self.sign * features
        whole = _population_of(features, positive, masses)
        super().__init__(whole.distributions[0], whole.distributions[1], float(whole.label_shares[1]))
        self._groups = {} if groups is None else _split(features, positive, masses, groups)
        self._source: dict[str, Any] | None = None
        if self.auc < 0.5:
            way_out = "leave out" if lower_is_better else "set"
            warnings.warn(
                f"the score seems to run the wrong way: label 1 has the better score in only {self.auc:.0%} "
                f"of pairs. Check which label is positive, or {way_out} lower_is_better (--lower-is-better).",
                stacklevel=2,
            )

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        score: str,
        label: str,
        *,
        weight: str | None = None,
        group: str | None = None,
        positive_label: str | float | None = None,
        lower_is_better: bool = False,
    ) -> "TablePopulation":
        """From the named columns of a pandas data frame."""
        from strat_env.files.columns import Columns  # pandas loads only when it is needed

        columns = frame if isinstance(frame, Columns) else Columns.of_frame(frame)
        return cls(
            columns.numbers(score),
            columns.labels(label, positive_label),
            None if weight is None else columns.numbers(weight, at_least=0),
            None if group is None else columns.names(group),
            lower_is_better=lower_is_better,
        )

    @classmethod
    def from_file(
        cls, file: str | Path, score: str, label: str, *, decimal: str | None = None, **options: Any
    ) -> "TablePopulation":
        """From a CSV, TSV, xlsx or Parquet file. The options are those of `from_frame`."""
        from strat_env.files.tables import read_table

        checks.keys("option of from_file", options, ["weight", "group", "positive_label", "lower_is_better"])
        path = Path(file).expanduser()
        wanted = [name for name in (score, label, options.get("weight"), options.get("group")) if name]
        table = cls.from_frame(read_table(path, wanted, decimal=decimal), score, label, **options)
        given = {"file": str(path.resolve()), "score": score, "label": label, "decimal": decimal} | options
        table._source = {key: value for key, value in given.items() if value is not None}
        if table.sign > 0:
            table._source.pop("lower_is_better", None)
        return table

    @property
    def groups(self) -> dict[str, tuple[float, Population]]:
        return self._groups

    @cached_property
    def auc(self) -> float:
        """How often label 1 has the better score of a random pair with both labels; a tie counts half."""
        negative, positive = self.distributions
        assert isinstance(positive, Atoms)
        return float(positive.masses @ (negative.below(positive.values) + negative.density(positive.values) / 2))

    def default_range(self, reach: float) -> tuple[float, float]:
        """From accepting every row to just past the best row's reach, where nobody is accepted.

        Far outliers are left outside: they would spread the bins, and every grid, over empty space.
        """
        bulk = [one.quantile(np.array([0.05, 0.95])) for one in self.distributions]
        margin = np.ptp(bulk) or np.inf
        low, high = max(self.knots[0], np.min(bulk) - margin), min(self.knots[-1], np.max(bulk) + margin)
        middle = np.ptp([one.quantile(np.array([0.25, 0.75])) for one in self.distributions])
        if reach > self.knots[-1] - self.knots[0]:
            scores = " to ".join(f"{end:g}" for end in sorted(self.sign * self.knots[[0, -1]]))
            warnings.warn(f"the reach, {reach:g}, spans all the scores ({scores}): check its units", stacklevel=2)
        elif 0 < middle < (high - low) / 20:
            warnings.warn(
                "most scores lie in a twentieth of their range, so bins and grids over it are coarse. Give a "
                "narrower range (--thresholds), and check for codes such as 9999 among the scores.",
                stacklevel=2,
            )
        high += reach
        ends = sorted(self.sign * np.array([low, high + (high - low) / 100]))
        return float(ends[0]), float(ends[1])

    def to_dict(self) -> dict[str, Any]:
        if self._source is None:
            raise ValueError("a table that was not read from a file is not plain data: save it, and use from_file")
        return dict(self._source)

    @cached_property
    def _digest(self) -> str:
        digest = hashlib.sha256(str(self.sign).encode())
        for name, (share, part) in (self._groups or {"": (1.0, self)}).items():
            digest.update(repr((name, share, part.label_shares.tolist())).encode())
            for atoms in part.distributions:
                assert isinstance(atoms, Atoms)
                digest.update(atoms.values.tobytes() + atoms.masses.tobytes())
        return digest.hexdigest()

    def identity(self) -> Any:
        return {"rows": self.rows, "sha256": self._digest}


def finite_column(name: str, values: ArrayLike, rows: int | None = None) -> Array:
    try:
        column = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if column.ndim != 1 or (rows is not None and len(column) != rows):
        raise ValueError(f"{name} must be one column of {rows or 'some'} rows, not of shape {column.shape}")
    for position in np.flatnonzero(~np.isfinite(column))[:1]:
        raise ValueError(f"{name}[{position}] is {column[position]}: fill it in or remove that row")
    return column


def binary_labels(labels: ArrayLike, rows: int) -> Array:
    column = finite_column("labels", labels, rows)
    for position in np.flatnonzero((column != 0) & (column != 1))[:1]:
        raise ValueError(f"labels[{position}] is {column[position]:g}, but a label is 0 or 1")
    if column.min() == column.max():
        raise ValueError(f"every row has label {column[0]:g}: one label only, and both are needed")
    return column == 1


def row_weights(weights: ArrayLike | None, positive: Array) -> Array:
    if weights is None:
        return np.ones(len(positive))
    column = finite_column("weights", weights, len(positive))
    for position in np.flatnonzero(column < 0)[:1]:
        raise ValueError(f"weights[{position}] is {column[position]:g}, but a weight cannot be negative")
    if not (column[positive].any() and column[~positive].any()):
        raise ValueError("the weights leave one label only or none, and both are needed")
    return column


def _population_of(features: Array, positive: Array, masses: Array) -> Population:
    negatives, positives = (Atoms.of(features[rows], masses[rows]) for rows in (~positive, positive))
    of_positives = masses[positive].sum()
    return Population(negatives, positives, float(of_positives / (of_positives + masses[~positive].sum())))


def _split(features: Array, positive: Array, masses: Array, groups: Any) -> dict[str, tuple[float, Population]]:
    import pandas as pd

    if np.shape(groups) != features.shape:
        raise ValueError(f"groups must be one column of {len(features)} rows, not of shape {np.shape(groups)}")
    codes, names = pd.factorize(pd.Series(groups))
    for position in np.flatnonzero(codes < 0)[:1]:
        raise ValueError(f"groups[{position}] is missing: fill it in or remove that row")
    checks.count("the number of groups", len(names), limit=limits.GROUPS)
    if len(set(map(str, names))) < len(names):
        raise ValueError(f"two groups read alike, among {list(names)}: give each group one spelling")
    found = {}
    for name, code in sorted((str(name), code) for code, name in enumerate(names)):
        rows = codes == code
        if masses[rows].any():
            share = float(masses[rows].sum() / masses.sum())
            found[name] = share, _population_of(features[rows], positive[rows], masses[rows])
    return found
