"""The expected count of each cell in each period: a smooth true density, and then the moves.

The latest period's log density is a spline, plus a factor for each kind of round number. Each earlier period differs
from the next by a smooth curve, whose size is learnt. So periods are pooled unless the data show a drift.
"""

from collections.abc import Collection
from functools import partial

import numpy as np

from strat_env.arrays import Array
from strat_env.estimation import Counts, Point, Prior, Problem, Roughness
from strat_env.estimation.bunching.behaviour import Behaviour, Moves
from strat_env.estimation.bunching.cells import Histograms
from strat_env.estimation.bunching.grid import Grid
from strat_env.estimation.splines import Spline

BEHAVIOUR = slice(-len(Behaviour._fields), None)
_SHORTEST_PIECE = 2  # cells
# Vague, but they keep a parameter of which the data say nothing from wandering off.
_PRIOR_SD = Behaviour(2, 2, 2, 1, 1, 1, 1)
# How far a group's behaviour is expected to be from everybody's. It matters only for a small group.
_GROUP_SD = Behaviour(0.3, 0.4, 0.5, 0.4, 0.7, 0.4, 0.4)


class Design:
    """The parameters, in order: the log density with its drift, the periods' log sizes, and the behaviour."""

    def __init__(self, grid: Grid, periods: int) -> None:
        self.grid, cells = grid, len(grid.widths)
        self.spline = spline_over(grid, int(np.clip(cells // 2.5, 4, 60)))
        scaled = (grid.middles - grid.median) / max(grid.bulk / 3.3, grid.span / 12)
        trends = np.column_stack([scaled, scaled**2 / 2])
        coarse = spline_over(grid, min(6, max(48 // periods, 2), cells // 4))
        bends = coarse.basis(grid.middles) @ np.linalg.pinv(coarse.contrasts(3))
        shared = [self.spline.basis(grid.middles), grid.round_cells, grid.unevenness[:, None]]
        parts = [*(np.tile(part, (periods, 1, 1)) for part in shared), drift(trends, periods), drift(bends, periods)]
        self.basis = np.concatenate(parts, axis=-1)
        self.curve, self.rounding, _, self.trends, self.bends = blocks(parts)
        self.density, self.sizes = slice(0, self.bends.stop), slice(self.bends.stop, self.bends.stop + periods)
        self.size = self.sizes.stop + len(Behaviour._fields)

    def free(self, names: Collection[str]) -> Array:
        """Returns which parameters are fitted, when these are the fitted fields of the behaviour."""
        return np.append(np.ones(self.sizes.stop, dtype=bool), [name in names for name in Behaviour._fields])

    def roughness(self) -> tuple[Roughness, ...]:
        """Returns the penalties, with a density so stiff that a first fit does not chase a heap."""
        contrasts = self.spline.contrasts(3)
        # A shorter piece has to bend less. The deviations are those of a spline with this many pieces.
        pieces = np.clip(len(self.grid.widths) / 9, 6, 24)
        shorter = (pieces / len(contrasts)) ** 2.5
        return (
            Roughness(self.curve, contrasts, 0.3 * (24 / pieces) ** 1.5 * shorter, least=0.004 * shorter),
            Roughness.of_each(self.rounding, 0.1, least=0.001),
            Roughness.of_each(self.trends, 0.3, least=0.005),
            Roughness.of_each(self.bends, 0.3, least=0.005),
        )


class Expectation:
    """What one vector of parameters predicts, by period and cell.

    `people` is the relative number in each true cell, `reported` that after the moves, and `scales` makes counts of
    either.
    """

    def __init__(self, design: Design, data: Histograms, parameters: Array) -> None:
        grid = data.grid
        self.design, self.data, self.grid = design, data, grid
        self.behaviour = Behaviour(*parameters[BEHAVIOUR].tolist())
        self.people = np.exp((design.basis @ parameters[design.density]).clip(-200, 200)) * (grid.widths / grid.step)
        self.sizes = np.exp(parameters[design.sizes].clip(max=200))
        self.scales = self.sizes[:, None] / data.design_effects
        cutoffs, which = data.distinct_cutoffs
        distinct = [Moves(self.behaviour, cutoff, grid) for cutoff in cutoffs]
        self.moves = [distinct[index] for index in which]
        self.reported = np.array([moves.reported(own) for moves, own in zip(self.moves, self.people, strict=True)])
        self.means = self.scales * self.reported + 1e-9

    @property
    def leaving(self) -> Array:
        """The number of people who move away from each true cell."""
        return self.sizes[:, None] * self.people * [1 - moves.staying for moves in self.moves]

    def jacobian(self) -> Array:
        design = self.design
        jacobian = np.zeros((*self.means.shape, design.size))
        for period, (moves, people) in enumerate(zip(self.moves, self.people, strict=True)):
            jacobian[period, :, design.density] = moves.reported(people[:, None] * design.basis[period])
            jacobian[period, :, design.sizes.start + period] = self.reported[period]
            jacobian[period, :, BEHAVIOUR] = moves.jacobian(people)
        return jacobian * self.scales[..., None]


CountFit = Point[Expectation]


def starting_point(data: Histograms, everybody: CountFit | None = None) -> CountFit:
    """Returns a first guess, with a generous dispersion. For a group, `everybody` is the fit to the whole table."""
    grid = data.grid
    if everybody:
        design = everybody.prediction.design
        mean, sd = everybody.parameters.copy(), np.full(design.size, 3.0)
        sd[BEHAVIOUR] = _GROUP_SD
    else:
        design = Design(grid, len(data.cutoffs))
        mean, sd = np.zeros(design.size), np.full(design.size, 30.0)
        mean[BEHAVIOUR], sd[BEHAVIOUR] = Behaviour(log_reach=np.log(grid.span / 15)), _PRIOR_SD
        contrasts, shares = design.spline.contrasts(3), (data.totals.sum(axis=0) + 0.5) / data.sizes.sum()
        logs = np.append(np.log(shares * grid.step / grid.widths), np.zeros(len(contrasts)))
        mean[design.curve] = np.linalg.lstsq(np.vstack([design.basis[0, :, design.curve], 100 * contrasts]), logs)[0]
    mean[design.sizes] = np.log(data.sizes + 0.01 * data.design_effects.mean())

    def for_behaviour(others: float, own: Behaviour) -> Array:
        return np.append(np.full(design.sizes.stop, others), own)

    return Problem(
        partial(Expectation, design, data),
        Counts(data.observed, data.used, dispersion=0.02),
        Prior.independent(mean, sd, design.roughness()),
        free=design.free(()),
        # A reach within one cell, or a sigma far past the reach, leaves no trace of its own.
        lowest=for_behaviour(-np.inf, Behaviour(0, 1e-3, np.log(grid.step), 0.04, -4, 0, 0.001)),
        highest=for_behaviour(np.inf, Behaviour(0.9995, 1, np.log(grid.longest_reach), 1.2, 0.3, 0.7, 1.5)),
        max_step=for_behaviour(np.inf, Behaviour(*[0.5] * len(Behaviour._fields))),
    ).at(mean)


def dispersion_of(fit: CountFit) -> Array:
    """Returns the dispersion of each cell's count, by period."""
    counts = fit.problem.observations
    assert isinstance(counts, Counts)
    return np.broadcast_to(counts.dispersion, counts.values.shape)


def with_data(fit: CountFit, data: Histograms, dispersion: Array | None = None) -> CountFit:
    """Returns the same parameters for other histograms on the same grid, or with another dispersion."""
    counts = Counts(data.observed, data.used, dispersion_of(fit) if dispersion is None else dispersion)
    return fit.given(model=partial(Expectation, fit.prediction.design, data), observations=counts)


def with_behaviour(fit: CountFit, behaviour: Behaviour) -> CountFit:
    return fit.problem.at(np.append(fit.parameters[: BEHAVIOUR.start], behaviour))


def blocks(parts: list[Array]) -> list[slice]:
    """Returns where the columns of each part lie when the parts stand side by side."""
    ends = np.cumsum([0, *(part.shape[-1] for part in parts)])
    return list(map(slice, ends[:-1], ends[1:]))


def drift(basis: Array, periods: int) -> Array:
    """Returns a basis for each period, of curves that wander from one period to the next and are 0 in the last."""
    return np.kron(np.triu(np.ones((periods, periods - 1)))[:, None], basis)


def spline_over(grid: Grid, pieces: int) -> Spline:
    """Returns a spline with about half of its pieces on either side of the median, unless they would get so short
    that they could follow a heap."""
    skew = np.clip((grid.edges[-1] - grid.median) / max(grid.median - grid.edges[0], grid.step), 1 / 7, 7)
    for power in np.linspace(2, 0, 21):
        lengths = skew ** (power * np.arange(-3, pieces + 3) / pieces)
        lengths *= grid.span / lengths[3:-3].sum()
        if lengths[3:-3].min() >= _SHORTEST_PIECE * grid.step:
            break
    return Spline(np.append(0, np.cumsum(lengths)) - lengths[:3].sum() + grid.edges[0])
