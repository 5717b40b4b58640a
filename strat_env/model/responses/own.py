"""The law of a user's response: from its closed forms if it has them, and else from a fixed sample."""

import numpy as np

from strat_env import checks
from strat_env.arrays import Array
from strat_env.model.context import Context, Response, Share
from strat_env.model.population import Population
from strat_env.model.registry import RESPONSES
from strat_env.model.responses.law import Law

PANEL_SIZE = 100_000
_REMEMBERED = 64


def law_of(response: Response) -> Law:
    """Returns a response's law. A subclass of a built-in response may behave otherwise, so it is a user's."""
    return response if isinstance(response, Law) and RESPONSES.built_in_name(response) else OwnResponse(response)


class OwnResponse(Law):
    reads_labels = True

    def __init__(self, response: Response) -> None:
        self._response = response
        self.exact = _has_closed_forms(response)

    def __call__(self, features: Array, threshold: float, rng: np.random.Generator, context: Context) -> Array:
        """Hands the user's code its own copy of the features, and checks what comes back."""
        function = getattr(self._response, "function", self._response)  # a scenario file's keys are bound to it
        name = f"the response {getattr(function, '__name__', type(function).__name__)}"
        with checks.users_code(f"{name} must take an array of features, a threshold, an rng and a context"):
            reports = np.asarray(self._response(features.copy(), threshold, rng, context), dtype=float)
        if reports.shape != features.shape:
            raise ValueError(f"{name} gave reports of shape {reports.shape} for {features.shape} agents")
        if not np.isfinite(reports).all():
            at = np.argmin(np.isfinite(reports))
            raise ValueError(
                f"{name} reported {reports[at]} for the feature {features[at]:g} at the threshold {threshold:g}"
            )
        return reports

    def below(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        return self._response.below(deployed, evaluated, context)  # type: ignore[attr-defined]

    def paid(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        return self._response.paid(deployed, evaluated, context)  # type: ignore[attr-defined]

    def for_segment(self, whole: Population, share: Share, context: Context, rank: int, classes: int) -> Law:
        return self if self.exact else Panel(self._response, whole, share, context, rank, classes)

    def for_any_part(self) -> Response:
        """Returns the simulator alone, since a user's closed forms need not hold for a part of the population."""
        return self.__call__


def _has_closed_forms(response: Response) -> bool:
    supplied = [name for name in ("below", "paid") if hasattr(response, name)]
    if len(supplied) == 1:
        raise ValueError(f"the response {response!r} has {supplied[0]}, but closed forms need both below and paid")

    def inherits(name: str, parent: type) -> bool:
        return getattr(type(response), name, None) is getattr(parent, name)

    # A built-in response's forms do not describe a subclass that reports in a way of its own.
    return bool(supplied) and not any(
        not inherits("__call__", parent) and (inherits("below", parent) or inherits("paid", parent))
        for parent in RESPONSES.built_in.values()
    )


class Panel(OwnResponse):
    """A fixed sample of agents, spread evenly over each label's quantiles, in place of closed forms.

    The same agents and the same random numbers meet every threshold, so that estimates are repeatable
    and their differences are not noise. Benefit classes divide the sample between them.
    """

    def __init__(
        self, response: Response, whole: Population, share: Share, context: Context, rank: int, classes: int
    ) -> None:
        super().__init__(response)
        size = PANEL_SIZE // (2 * classes)
        self._seed = 2 * rank + 1
        levels = (np.random.default_rng(2 * rank).permutation(size) + (rank + 0.5) / classes) / size
        self._features = np.concatenate([distribution.quantile(levels) for distribution in whole.distributions])
        labels = np.repeat(np.arange(2, dtype=np.int8), size)
        self._context = context.with_labels(labels)
        weights = np.ones(2 * size) * (share(self._features, labels) if callable(share) else 1)
        by_label = weights.reshape(2, size)
        scale = context.population.label_shares / np.maximum(by_label.sum(axis=1), 1e-300)
        self._weights = by_label * scale[:, None]
        self._reports: dict[float, Array] = {}

    def _respond(self, threshold: float) -> Array:
        reports = self._reports.pop(threshold, None)
        if reports is None:
            reports = self(self._features, threshold, np.random.default_rng(self._seed), self._context)
        self._reports[threshold] = reports
        if len(self._reports) > _REMEMBERED:
            del self._reports[next(iter(self._reports))]
        return reports

    def _sum_below(self, deployed: Array, evaluated: Array, of_costs: bool) -> Array:
        totals = np.empty((len(deployed), 2))
        for threshold in np.unique(deployed):
            asked = np.flatnonzero(deployed == threshold)
            asked = asked[np.argsort(evaluated[asked])]
            reports, weights = self._respond(float(threshold)), self._weights
            if of_costs:
                weights = weights * self._context.price(self._features, reports).reshape(2, -1)
            for label, own in enumerate(reports.reshape(2, -1)):
                cells = np.searchsorted(evaluated[asked], own, side="right")
                totals[asked, label] = np.cumsum(np.bincount(cells, weights[label], len(asked) + 1))[:-1]
        return totals

    def below(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        return self._sum_below(deployed, evaluated, of_costs=False)

    def paid(self, deployed: Array, evaluated: Array, context: Context) -> Array:
        return self._sum_below(deployed, evaluated, of_costs=True).sum(axis=-1)

    def variance(self, thresholds: Array, context: Context) -> Array:
        """Returns the variance for independent agents. Spreading them evenly only lowers it."""
        shares = self._context.population.label_shares
        rate = np.clip(self.below(thresholds, thresholds, context) / np.maximum(shares, 1e-300), 0, 1)
        return rate * (1 - rate) * (self._weights**2).sum(axis=1)
