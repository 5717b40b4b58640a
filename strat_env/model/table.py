"""A population given as rows of scores and outcomes."""

import hashlib
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import lazy_loader
import numpy as np
from numpy.typing import ArrayLike

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.files.codes import code_list, require_explained, suspects
from strat_env.files.rows import Rows, as_written
from strat_env.model.atoms import Atoms
from strat_env.model.direction import mirrored
from strat_env.model.loss import Loss
from strat_env.model.population import Population

# An environment without a table starts sooner without pandas.
pd = lazy_loader.load("pandas")
_reader = lazy_loader.load("strat_env.files.row_reader", suppress_warning=True)

_COLUMNS = ("weight", "count", "gain", "loss", "group")
_OPTIONS = (*_COLUMNS, "positive_label", "missing", "real", "lower_is_better", "decimal")


class TablePopulation(Population):
    """A population in which each row is an atom, so that a risk is the exact weighted sum over rows.

    Labels are 0 and 1. A score that looks like a code for a missing value is refused, unless it is named in `real`.
    """

    def __init__(
        self,
        scores: ArrayLike,
        labels: ArrayLike,
        weights: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        lower_is_better: bool = False,
        real: ArrayLike = (),
    ) -> None:
        values = finite_column("scores", scores)
        checks.count("the number of rows", len(values), limit=limits.ROWS)
        positive = binary_labels(labels, len(values))
        if groups is not None and np.shape(groups) != values.shape:
            raise ValueError(f"groups must be one column of {len(values)} rows, not of shape {np.shape(groups)}")
        names = None if groups is None else np.array(groups, dtype=object)
        rows = Rows(values, positive.astype(float), row_weights(weights, positive), np.ones(len(values)), names)
        apart = [value for value in suspects(values) if value not in code_list("real", real)]
        way_out = f"Leave such rows out or, to keep them as true values, give real={apart}."
        require_explained(values, apart, range(len(values)), "scores, counted from 0", way_out)
        self._fill(rows, lower_is_better)
        self._warn_of_direction()

    def _fill(self, rows: Rows, lower_is_better: bool) -> None:
        self.records, self.rows, self.sign = rows, len(rows.scores), -1 if lower_is_better else 1
        # The rows' scores on the game's axis, where higher is better.
        self.features = mirrored(rows.scores, self.sign)
        positive, masses = np.asarray(rows.outcomes) == 1, rows.weights * rows.counts
        _require_both_labels(masses, positive)
        whole = _population_of(self.features, positive, masses)
        Population.__init__(self, whole.distributions[0], whole.distributions[1], float(whole.label_shares[1]))
        # The positions of each group's rows.
        self.members = {} if rows.groups is None else _members(rows.groups)
        self._groups = {
            name: (
                float(masses[own].sum() / masses.sum()),
                _population_of(self.features[own], positive[own], masses[own]),
            )
            for name, own in self.members.items()
            if masses[own].any()
        }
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
        """Internal: builds a table from rows that have been checked already. It keeps them as `records`."""
        table = cls.__new__(cls)
        table._fill(rows, lower_is_better)
        return table

    @classmethod
    def from_frame(cls, frame: Any, score: str, label: str, **options: Any) -> "TablePopulation":
        """Reads the named columns of a pandas data frame. The options are:

        weight, count, gain, loss: columns. A count adds evidence, and a weight does not.
        group: a column, or several, which are crossed.
        positive_label: the outcome that deserves acceptance.
        missing: one or more codes for a missing value. Rows that have one are left out.
        real: one or more values that look like such codes, and are true values.
        lower_is_better, decimal: as the flags.
        """
        checks.keys("option of a table", options, _OPTIONS)
        lower_is_better = options.pop("lower_is_better", False)
        table = cls.of_rows(_reader.read_rows(frame, score, label, unknown_outcomes=False, **options), lower_is_better)
        table._warn_of_direction()
        return table

    @classmethod
    def from_file(cls, file: str | Path, score: str, label: str, **options: Any) -> "TablePopulation":
        """Reads a CSV, TSV, xlsx or Parquet file, compressed or not. The options are those of `from_frame`."""
        path = Path(file).expanduser()
        table = cls.from_frame(path, score, label, **options)
        given = {"file": str(path.resolve()), "score": score, "label": label, "decimal": None} | options
        # Amounts of money belong to a decision, not to the population.
        given |= {"gain": None, "loss": None}
        given |= {keyword: code_list(keyword, options.get(keyword)) or None for keyword in ("missing", "real")}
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
        """Returns the range from accepting every row to just past the best row's reach, where nobody is.

        Far scores would spread the bins, and every grid, over empty space, so they are left outside unless the
        best rule for `loss` lies among them. Without a `loss`, tails are kept as far as they have no wide gap.
        """
        scores = np.union1d(*(atoms.values for atoms in self._atoms))
        bulk = [atoms.quantile(np.array([0.05, 0.95])) for atoms in self._atoms]
        margin = np.ptp(bulk) or np.inf
        low, high = max(scores[0], np.min(bulk) - margin), min(scores[-1], np.max(bulk) + margin)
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
        return mirrored((float(low), float(high + (high - low) / 100)), self.sign)

    @property
    def _atoms(self) -> list[Atoms]:
        return [distribution for distribution in self.distributions if isinstance(distribution, Atoms)]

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
        given = np.asarray(values)
        column = as_written(given if given.dtype.kind == "f" else given.astype(float))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers: {error}") from None
    if column.ndim != 1 or (rows is not None and len(column) != rows):
        raise ValueError(f"{name} must be one column of {rows or 'some'} rows, not of shape {column.shape}")
    _refuse(name, column, ~np.isfinite(column), f": {advice}")
    _refuse(name, column, np.abs(column) > checks.LARGEST, ", which is too large to compute with: check its units")
    return column


def _refuse(name: str, column: Array, bad: Array, problem: str) -> None:
    if bad.any():
        raise ValueError(f"{name}[{bad.argmax()}] is {column[bad.argmax()]:g}{problem}")


def binary_labels(labels: ArrayLike, rows: int) -> Array:
    column = finite_column("labels", labels, rows, "an unknown outcome, which strat_env.fit takes")
    _refuse("labels", column, (column != 0) & (column != 1), ", but a label is 0 or 1")
    if column.min() == column.max():
        raise ValueError(f"every row has label {column[0]:g}: one label only, and both are needed")
    return column == 1


def row_weights(weights: ArrayLike | None, positive: Array) -> Array:
    if weights is None:
        return np.ones(len(positive))
    column = finite_column("weights", weights, len(positive))
    _refuse("weights", column, column < 0, ", but a weight cannot be negative")
    _require_both_labels(column, positive)
    return column


def _require_both_labels(masses: Array, positive: Array) -> None:
    if not (masses[positive].any() and masses[~positive].any()):
        raise ValueError("the weights leave one label only or none, and both are needed")


def _population_of(features: Array, positive: Array, masses: Array) -> Population:
    negatives, positives = (Atoms.of(features[rows], masses[rows]) for rows in (~positive, positive))
    of_positives = masses[positive].sum()
    return Population(negatives, positives, float(of_positives / (of_positives + masses[~positive].sum())))


def _members(groups: Array) -> dict[str, Array]:
    """Returns the positions of each group's rows, in the order of the groups' names."""
    indices, names = pd.factorize(pd.Series(groups))
    if (indices < 0).any():
        raise ValueError(f"groups[{indices.argmin()}] is missing: fill it in or remove that row")
    checks.count("the number of groups", len(names), limit=limits.GROUPS)
    if len(set(map(str, names))) < len(names):
        raise ValueError(f"two groups read alike, among {list(names)}: give each group one spelling")
    index_of = {str(name): index for index, name in enumerate(names)}
    return {name: np.flatnonzero(indices == index_of[name]) for name in sorted(index_of)}
