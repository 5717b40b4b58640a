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
from strat_env.files.codes import code_list, warn_of_codes
from strat_env.files.rows import Rows, read_rows
from strat_env.model.atoms import Atoms
from strat_env.model.loss import Loss
from strat_env.model.population import Population

_OPTIONS = ("weight", "count", "gain", "loss", "group", "positive_label", "missing", "lower_is_better", "decimal")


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
        values = finite_column("scores", scores)
        checks.count("the number of rows", len(values), limit=limits.ROWS)
        positive = binary_labels(labels, len(values))
        if groups is not None and np.shape(groups) != values.shape:
            raise ValueError(f"groups must be one column of {len(values)} rows, not of shape {np.shape(groups)}")
        names = None if groups is None else np.array(groups, dtype=object)
        rows = Rows(values, positive.astype(float), row_weights(weights, positive), np.ones(len(values)), names)
        warn_of_codes(values, range(len(values)), "scores, counted from 0", "if so, leave such rows out")
        self._fill(rows, lower_is_better)
        self._warn_of_direction()

    def _fill(self, rows: Rows, lower_is_better: bool) -> None:
        self.records, self.rows, self.sign = rows, len(rows.scores), -1 if lower_is_better else 1
        features, positive = self.sign * rows.scores, np.asarray(rows.outcomes) == 1
        masses = row_weights(rows.weights * rows.counts, positive)
        whole = _population_of(features, positive, masses)
        Population.__init__(self, whole.distributions[0], whole.distributions[1], float(whole.label_shares[1]))
        self._groups = {} if rows.groups is None else _split(features, positive, masses, rows.groups)
        self._source: dict[str, Any] | None = None

    @property
    def wrong_way(self) -> str | None:
        """Internal: the warning that label 0 has the better scores, if it does."""
        if self.auc >= 0.5:
            return None
        way_out = "leave out" if self.sign < 0 else "set"
        return (
            f"the score seems to run the wrong way: label 1 has the better score in only {self.auc:.0%} "
            f"of pairs. Check which label is positive, or {way_out} lower_is_better (--lower-is-better)."
        )

    def _warn_of_direction(self) -> None:
        if self.wrong_way:
            warnings.warn(self.wrong_way, stacklevel=3)

    @classmethod
    def of_rows(cls, rows: Rows, lower_is_better: bool) -> "TablePopulation":
        """Internal: from rows that have been checked already. It keeps them as `records`."""
        table = cls.__new__(cls)
        table._fill(rows, lower_is_better)
        return table

    @classmethod
    def from_frame(cls, frame: Any, score: str, label: str, **options: Any) -> "TablePopulation":
        """From the named columns of a pandas data frame. The options are:

        weight, count, gain, loss: columns. A count adds evidence, and a weight does not.
        group: a column, or several, which are crossed.
        positive_label: the outcome that deserves acceptance.
        missing: one or more codes for a missing value. Rows that have one are left out.
        lower_is_better, decimal: as the flags.
        """
        checks.keys("option of a table", options, _OPTIONS)
        lower_is_better = options.pop("lower_is_better", False)
        table = cls.of_rows(read_rows(frame, score, label, unknown_outcomes=False, **options), lower_is_better)
        table._warn_of_direction()
        return table

    @classmethod
    def from_file(cls, file: str | Path, score: str, label: str, **options: Any) -> "TablePopulation":
        """From a CSV, TSV, xlsx or Parquet file, compressed or not. The options are those of `from_frame`."""
        path = Path(file).expanduser()
        table = cls.from_frame(path, score, label, **options)
        given = {"file": str(path.resolve()), "score": score, "label": label, "decimal": None} | options
        # Amounts of money belong to a decision, not to the population.
        given |= {"missing": code_list(options.get("missing")) or None, "gain": None, "loss": None}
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
        negative, positive = self._atoms
        return float(positive.masses @ (negative.below(positive.values) + negative.density(positive.values) / 2))

    def default_range(self, reach: float, loss: Loss | None = None) -> tuple[float, float]:
        """From accepting every row to just past the best row's reach, where nobody is accepted.

        Far scores would spread the bins, and every grid, over empty space, so they are left outside unless the
        best rule for `loss` lies among them. Without a `loss`, tails are kept as far as they have no wide gap.
        """
        scores = np.union1d(*(atoms.values for atoms in self._atoms))
        bulk = [one.quantile(np.array([0.05, 0.95])) for one in self.distributions]
        margin = np.ptp(bulk) or np.inf
        low, high = max(scores[0], np.min(bulk) - margin), min(scores[-1], np.max(bulk) + margin)
        self._warn_of_scale(reach, high - low)
        if loss is None:
            gaps = np.flatnonzero(np.diff(scores) > margin)
            starts, ends = scores[np.append(0, gaps + 1)], scores[np.append(gaps, -1)]
            low, high = min(low, starts[ends >= low][0]), max(high, ends[starts <= high][-1])
        if low > scores[0] or high < scores[-1]:
            # Rule k accepts from scores[k] up, and the last one accepts nobody.
            risks = (loss or Loss()).risk(self.below(np.append(scores, np.inf)), self.label_shares)
            best = np.flatnonzero(risks <= risks.min() * (1 + 1e-12))
            low = min(low, scores[min(best[-1], len(scores) - 1)])
            high = max(high, scores[max(best[0] - 1, 0)])
        high += reach
        first, last = sorted(self.sign * np.array([low, high + (high - low) / 100]))
        return float(first), float(last)

    def _warn_of_scale(self, reach: float, width: float) -> None:
        middle = np.ptp([one.quantile(np.array([0.25, 0.75])) for one in self.distributions])
        if reach > self.knots[-1] - self.knots[0]:
            scores = " to ".join(f"{end:g}" for end in sorted(self.sign * self.knots[[0, -1]]))
            warnings.warn(f"the reach, {reach:g}, spans all the scores ({scores}): check its units", stacklevel=3)
        elif 0 < middle < width / 20:
            warnings.warn(
                "most scores lie in a twentieth of their range, so bins and grids over it are coarse. Give a "
                "narrower range (--thresholds), and check for codes such as 9999 among the scores.",
                stacklevel=3,
            )

    @property
    def _atoms(self) -> list[Atoms]:
        return [one for one in self.distributions if isinstance(one, Atoms)]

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


def finite_column(name: str, values: ArrayLike, rows: int | None = None, advice: str = "correct it") -> Array:
    try:
        column = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if column.ndim != 1 or (rows is not None and len(column) != rows):
        raise ValueError(f"{name} must be one column of {rows or 'some'} rows, not of shape {column.shape}")
    for position in np.flatnonzero(~np.isfinite(column))[:1]:
        raise ValueError(f"{name}[{position}] is {column[position]}: {advice}")
    return column


def binary_labels(labels: ArrayLike, rows: int) -> Array:
    column = finite_column("labels", labels, rows, "an unknown outcome, which strat_env.fit takes")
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
