"""The test for gaming on tables that mislead. benchmarks/gaming_test.py measures its errors beside rddensity's."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import strat_env as se

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
slow = pytest.mark.slow
RNG = np.random.default_rng(0)
TRUE = RNG.normal(655, 60, 20_000)
GAMERS = RNG.random(len(TRUE)) < 0.5


def fit(scores, cutoff, **options):
    frame = scores if isinstance(scores, pd.DataFrame) else pd.DataFrame({"score": scores})
    return se.fit(frame, score="score", cutoff=cutoff, resamples=20, **options)


def gamed(cutoff):
    return np.floor(np.where(GAMERS & (cutoff > TRUE) & (cutoff - 25 <= TRUE), cutoff, TRUE))


def test_a_rule_of_above_is_read_from_the_heap():
    with pytest.warns(UserWarning, match="641 is taken as the cut-off"):
        found = fit(gamed(641), 640)
    assert (found.cutoffs, found.reach.estimate) == ([641], pytest.approx(25, abs=1))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_cutoff_at_the_end_of_the_scale_is_refused(sign):
    with pytest.raises(ValueError, match="720 is at the end of the scale"):
        fit(sign * np.minimum(gamed(720), 720), sign * 720, lower_is_better=sign < 0)


@pytest.mark.parametrize("scores", [np.floor(TRUE), pytest.param(TRUE, marks=slow)], ids=["whole", "continuous"])
def test_a_filled_in_value_is_remarked_on_and_is_not_gaming(scores):
    with pytest.warns(UserWarning, match="heap at 647 with no hole"):
        found = fit(np.where(np.arange(len(scores)) % 33, scores, 647), 640)
    assert (found.gaming_detected, found.crossed.estimate) == (False, 0)


@slow
@pytest.mark.parametrize("group", ["region", None])
def test_regions_with_their_own_people_and_cutoffs_are_not_gamed(group):
    frame = pd.DataFrame({"score": np.floor(TRUE + 70 * GAMERS), "region": GAMERS, "rule": 600 + 60 * GAMERS})
    found = fit(frame, "rule", group=group)
    assert all(gaming.p_value > 0.01 for gaming in (found, *found.groups.values()))
    assert found.crossed.high < 0.02


@slow
@pytest.mark.parametrize("seed", range(2))
def test_a_steep_shoulder_a_sharp_peak_and_a_bump_are_not_gaming(seed):
    rng = np.random.default_rng(seed)
    slope = rng.uniform(15, 90, 30_000)
    shoulder = slope[rng.random(len(slope)) < expit((62 - slope) / 2)]
    bump = np.append(rng.normal(50, 16, 18_000), rng.normal(61, 3, 2000))
    assert not any(fit(scores, 59).gaming_detected for scores in (shoulder, rng.laplace(60, 11, 20_000), bump))


def test_the_smooth_hole_and_heap_of_noisy_people_are_gaming():
    aims = np.random.default_rng(1).normal(640, 6, len(TRUE))
    moves = GAMERS & (aims > TRUE) & (aims - 25 <= TRUE)
    found = fit(np.floor(np.where(moves, aims, TRUE)), 640)
    assert (found.gaming_detected, found.reach.estimate) == (True, pytest.approx(25, abs=3))


@pytest.mark.parametrize("decimals", [1, pytest.param(0, marks=slow)])
def test_points_out_of_70_in_percent_show_their_gaming_and_no_other(decimals):
    points = np.floor((TRUE - 655) / 6 + 36).clip(0, 70)
    raised = GAMERS & (points >= 18) & (points < 21)
    found, fair = (fit((own / 0.7).round(decimals), 30) for own in (np.where(raised, 21, points), points))
    assert (found.gaming_detected, fair.gaming_detected) == (True, False)
    assert found.crossed.estimate == pytest.approx(raised.mean(), abs=0.003)
    assert found.reach.estimate == pytest.approx(3 / 0.7, abs=0.8)


@slow
def test_a_sliver_of_gaming_is_never_written_as_0_percent():
    scores = np.arange(400, 900)
    counts = np.round(1e9 * np.exp(-(((scores - 655) / 60) ** 2) / 2) / 150)
    moved = np.round(counts * 0.002 * ((scores >= 615) & (scores < 640)))
    frame = pd.DataFrame({"score": scores, "people": counts - moved + moved.sum() * (scores == 640)})
    found = fit(frame, 640, count="people")
    assert found.gaming_detected and " 0.03% (" in found.findings[1]
