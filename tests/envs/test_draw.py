import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from support import ROOT, make

from strat_env.envs.draw import HistogramDraw

# By label and cell. The last cell of each label is the rejected part of the threshold's bin.
SHARES = np.array([0.0, 0.3, 1e-3, 0.0, 0.55, 0.02, 1e-5, 0.12899])


def drawn(size, shares, count):
    counts = np.tile(shares, (count, 1)).reshape(count, 1, 2, -1)
    tallies, cells = np.zeros((count, 1, 2, 2, counts.shape[3] - 1)), np.ones((count, 1), np.int64)
    streams = np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)
    HistogramDraw.of(size, counts, cells, tallies, np.zeros((count, 2, 2)))(np.arange(count), streams)
    return counts.reshape(count, -1)


@pytest.mark.parametrize("size", [6, 120, 200, 5000, 10**9])
def test_each_cell_is_binomial_and_the_cells_covary_as_a_multinomial(size):
    count = 60_000
    counts = drawn(size, SHARES, count)
    assert (counts.sum(axis=1) == size).all()
    assert not counts[:, SHARES == 0].any()
    for own, share in zip(counts.T[SHARES > 0], SHARES[SHARES > 0], strict=True):
        law = stats.binom(size, share)
        points = law.ppf([0.001, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.999])
        for point, chance in zip(points, law.cdf(points), strict=True):
            assert stats.binomtest(int((own <= point).sum()), count, chance).pvalue > 1e-5
    expected = -np.sqrt(0.3 * 0.55 / (0.7 * 0.45))
    assert np.corrcoef(counts[:, 1], counts[:, 4])[0, 1] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("size", [50, 5000, 10**9])
def test_rounding_errors_in_the_shares_change_no_sample(size):
    """Empty cells, cells at the mean and cells that tie are where another processor's last bit could tip a branch."""
    shares = np.array([0.0, 0.125, 0.375, 0.0, 0.125, 0.125, 0.125, 0.125])
    errors = np.array([1e-17, -3e-17, 6e-17, 2e-17, 3e-17, -3e-17, 3e-17, -3e-17])
    assert np.array_equal(drawn(size, shares, 500), drawn(size, shares + errors, 500))


def digest_of_samples():
    digest = hashlib.sha256()
    for name in ("Rational-v0", "Lagged-v0", "Fico-v0", "Unknown-v0", "Climb-v0"):
        for size in (1000, 10**6):
            env = make(name, sample_size=size)
            digest.update(env.reset(seed=3)[0].tobytes())
            for action in np.linspace(-0.9, 0.9, 19):
                digest.update(np.rint(env.unwrapped.view(env.step([action])[0]).shares * size).tobytes())
    return digest.hexdigest()[:16]


@pytest.mark.slow
def test_a_seed_draws_the_same_samples_with_another_processors_instructions():
    features = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    plain = {"NUMBA_CPU_NAME": "generic", "NPY_DISABLE_CPU_FEATURES": " ".join(features)}
    code = "from envs.test_draw import digest_of_samples; print(digest_of_samples())"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | plain, cwd=ROOT / "tests", text=True
    )
    assert printed.strip() == digest_of_samples()
