"""The cells around a score's other cut-offs and favourite values, which the fit leaves out."""

import numpy as np
from scipy.ndimage import maximum_filter, median_filter

from strat_env.arrays import Array
from strat_env.estimation.bunching.cells import Histograms
from strat_env.estimation.bunching.families import rough_fit

# Of the people. With more left out, the density would be a guess.
_MOST_LEFT_OUT = 0.4
# More spikes than this are the score's own texture, which the dispersion allows for.
_MOST_SPIKES = 3


def spikes(data: Histograms) -> Array:
    """Returns which cells stand far above their neighbours with no hole beside them, as a filled-in value does."""
    grid, counts = data.grid, data.observed.sum(axis=0)
    usual = median_filter(counts / grid.widths, 7, mode="nearest") * grid.widths + 1
    is_clear = (counts - usual > 6 * np.sqrt(usual)) & ~np.isin(grid.edges[:-1], data.cutoffs)
    # The top of a sharp peak stands above the median around it too, but not above the cells next to it.
    beside = maximum_filter(counts / grid.widths, footprint=[1, 0, 1], mode="mirror") * grid.widths
    is_clear &= counts - beside > 3 * np.sqrt(counts + beside)
    heights = np.log((counts + 1) / usual)
    texture = np.sort(np.where(counts - usual > 2 * np.sqrt(usual), heights, 0))[-_MOST_SPIKES - 2]
    # A mark with a wide gap after it, and one with a narrow gap, differ by their widths alone.
    found = is_clear & (heights > np.clip(2 * texture, 0.2, texture + 0.7) + np.abs(grid.unevenness))
    for cell in np.flatnonzero(found):
        below, above = counts[max(cell - 5, 0) : cell], counts[cell + 1 : cell + 6]
        found[cell] = not (len(below) and len(above) and is_hole(below.mean() * 5, above.mean() * 5, errors=4))
    return found


def is_hole(below: float, above: float, errors: float) -> bool:
    """Tells whether the count just below a heap is well short of that just above it, by this many standard errors."""
    return bool(below < 0.8 * above and above - below > errors * np.sqrt(above + below))


def used_cells(data: Histograms, others: Array) -> Array:
    """People are taken to come as far to the other cut-offs as to the fitted one, whose own hole and heap stay in."""
    grid, cutoffs = data.grid, data.cutoffs[~np.isnan(data.cutoffs)]
    if not len(others):
        return np.ones(len(grid.widths), dtype=bool)

    def near(points: Array, below: float, above: float) -> Array:
        offsets = grid.middles[:, None] - points
        return np.asarray(((offsets > -below) & (offsets < above + grid.step)).any(axis=1))

    themselves = near(others, grid.step, grid.step) & ~near(cutoffs, 0, 0)

    def outside(below: float, above: float, own: Array) -> Array:
        people = data.totals.sum(axis=0)
        for part in np.linspace(1, 0, 11):
            left_out = themselves | (near(others, part * below, part * above) & ~own)
            if people[left_out].sum() <= _MOST_LEFT_OUT * people.sum():
                break
        return np.asarray(~left_out)

    guess, gap = grid.bulk / 6, np.abs(others[:, None] - cutoffs).min()
    behaviour = rough_fit(data.only(outside(guess, guess / 3, near(cutoffs, gap / 2, gap / 2)))).prediction.behaviour
    below, above = min(behaviour.footprint[0], 2 * behaviour.reach), behaviour.footprint[1]
    return outside(1.2 * below, above, near(cutoffs, min(1.2 * below, 0.75 * gap), min(above, gap / 2)))
