"""Draws the histogram, not the agents: n agents, binned, are one multinomial draw from the cells' shares."""

from typing import NamedTuple, Self

from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED
from strat_env.numerics.compiled import compiled, compiled_sum, directly
from strat_env.numerics.multinomial import Scratch, by_alias, by_binomials, repays_an_alias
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
    scratch: Scratch

    @classmethod
    def of(cls, size: int | None, shares: Array, cells: Array, tallies: Array, decided: Array) -> Self:
        """Adds the scratch space."""
        return cls(size or 0, shares, cells, tallies, decided, Scratch.for_cells(shares[0].size))

    def __call__(self, rows: Array, streams: Array) -> None:
        # Each method is an entry point of its own, so that an environment compiles only the one that it uses.
        if not self.size:
            _take_exact_shares(rows, self)
        elif repays_an_alias(self.size, len(self.scratch.numbers)):
            _draw_by_alias(rows, streams, self)
        else:
            _draw_by_binomials(rows, streams, self)


@directly
@compiled
def _take_exact_shares(rows: Array, draw: HistogramDraw) -> None:
    for row in rows:
        _tally(row, draw, draw.shares[row].sum())


@directly
@compiled
def _draw_by_alias(rows: Array, streams: Array, draw: HistogramDraw) -> None:
    for row in rows:
        streams[row] = advanced(streams[row])
        by_alias(
            draw.shares[row].reshape(len(draw.scratch.numbers)), draw.size, random_bits(streams[row]), draw.scratch
        )
        _tally(row, draw, float(draw.size))


@directly
@compiled
def _draw_by_binomials(rows: Array, streams: Array, draw: HistogramDraw) -> None:
    for row in rows:
        streams[row] = advanced(streams[row])
        cells = draw.shares[row].reshape(len(draw.scratch.numbers))
        by_binomials(cells, draw.size, random_bits(streams[row]), draw.scratch)
        _tally(row, draw, float(draw.size))


@compiled_sum
def _tally(row: int, draw: HistogramDraw, whole: float) -> None:
    """Sorts the counts by the decision. The last count is the rejected part of the threshold's own cell."""
    per_agent = 1 / whole
    for label in range(2):
        all_rejected = all_accepted = 0.0
        for block in range(draw.shares.shape[1]):
            counts, first_accepted = draw.shares[row, block, label], draw.cells[row, block]
            rejected, accepted = draw.tallies[row, block, REJECTED, label], draw.tallies[row, block, ACCEPTED, label]
            for cell in range(len(accepted)):
                passing = counts[cell] if cell >= first_accepted else 0.0
                accepted[cell], rejected[cell] = passing * per_agent, (counts[cell] - passing) * per_agent
                all_accepted += passing
                all_rejected += counts[cell] - passing
            if first_accepted < len(rejected):
                rejected[first_accepted] = counts[-1] * per_agent
                all_rejected += counts[-1]
        draw.decided[row, REJECTED, label] = all_rejected / whole
        draw.decided[row, ACCEPTED, label] = all_accepted / whole
