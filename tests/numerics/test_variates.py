import numpy as np
from scipy import stats

from strat_env.numerics.compiled import directly
from strat_env.numerics.variates import fill_normal


def test_normal_numbers_have_the_normal_law_out_to_the_tails():
    numbers, stream = np.empty(2_000_000), np.ones(1, np.uint64)
    directly(fill_normal)(stream, numbers)
    edges = np.array([-np.inf, *np.linspace(-4.2, 4.2, 85), np.inf])
    assert (
        stats.chisquare(np.histogram(numbers, edges)[0], len(numbers) * np.diff(stats.norm.cdf(edges))).pvalue > 0.001
    )
    assert abs(np.corrcoef(numbers[1:], numbers[:-1])[0, 1]) < 0.003
