"""Draws the histogram, not the agents: n agents, binned, are one multinomial draw from the cells' shares."""

from typing import NamedTuple, Self

from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED
from strat_env.numerics.compiled import compiled, directly
from strat_env.numerics.multinomial import alias_scratch, by_alias, by_binomials, repays_an_alias
from strat_env.numerics.streams import advanced, random_bits


class HistogramDraw(NamedTuple):
    """The arrays of a batch, and the size of a sample, which is 0 for exact shares.

    `shares` is an `Outcome`'s, and the draw turns it into counts. `cells` is a `Deployment`'s. `tallies` and `decided`
    are the `Round`'s, and a tally's columns are the cells of the histogram.
    """

    size: int
    shares: Array
    cells: Array
    tallies: Array
    decided: Array
    scratch: Array
    uses_alias: bool

    @classmethod
    def of(cls, size: int | None, shares: Array, cells: Array, tallies: Array, decided: Array) -> Self:
        """Adds the scratch space, and chooses the quicker method."""
        uses_alias = size is not None and repays_an_alias(size, shares[0].size)
        return cls(size or 0, shares, cells, tallies, decided, alias_scratch(shares[0].size), uses_alias)

    def __call__(self, rows: Array, streams: Array) -> None:
        # Each method is an entry point of its own, so that an environment compiles only the one that it uses.
        if self.uses_alias:
            _draw_by_alias(rows, streams, self)
        elif self.size:
            _draw_by_binomials(rows, streams, self)
        else:
            _take_exact_shares(rows, self)


@directly
@compiled
def _take_exact_shares(rows: Array, draw: HistogramDraw) -> None:
    for row in rows:
        _tally(draw.shares[row], draw.shares[row].sum(), draw.cells[row], draw.tallies[row], draw.decided[row])


@directly
@compiled
def _draw_by_alias(rows: Array, streams: Array, draw: HistogramDraw) -> None:
    for row in rows:
        streams[row], counts = advanced(streams[row]), draw.shares[row]
        by_alias(counts.reshape(counts.size), draw.size, random_bits(streams[row]), draw.scratch)
        _tally(counts, 1.0 * draw.size, draw.cells[row], draw.tallies[row], draw.decided[row])


@directly
@compiled
def _draw_by_binomials(rows: Array, streams: Array, draw: HistogramDraw) -> None:
    for row in rows:
        streams[row], counts = advanced(streams[row]), draw.shares[row]
        by_binomials(counts.reshape(counts.size), draw.size, random_bits(streams[row]))
        _tally(counts, 1.0 * draw.size, draw.cells[row], draw.tallies[row], draw.decided[row])


@compiled
def _tally(counts: Array, whole: float, first_accepted: Array, tallies: Array, decided: Array) -> None:
    """Sorts one environment's counts by the decision. The last count is the rejected part of the threshold's cell."""
    cells, per_agent = tallies.shape[3], 1 / whole
    for label in range(2):
        rejected = accepted = 0.0
        for block in range(len(counts)):
            for cell in range(cells):
                count = counts[block, label, cell]
                passing = count if cell >= first_accepted[block] else 0.0
                failing = counts[block, label, cells] if cell == first_accepted[block] else count - passing
                tallies[block, REJECTED, label, cell] = failing * per_agent
                tallies[block, ACCEPTED, label, cell] = passing * per_agent
                rejected, accepted = rejected + failing, accepted + passing
        decided[REJECTED, label], decided[ACCEPTED, label] = rejected / whole, accepted / whole
