"""Sets `fit`'s test for gaming beside rddensity's (Cattaneo, Jansson and Ma), on shapes that are not splines.

python benchmarks/gaming_test.py [ungamed] [gamed] [--tables N] [--rows N] [--first-seed N]

It needs `pip install rddensity`. Both tests are at the 5% level, and see the same continuous scores.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from rddensity import rddensity
from scipy import special

import strat_env as se


def shoulder(rng, rows):
    scores = 15 + rng.exponential(60, 4 * rows)
    return scores[rng.random(len(scores)) < special.expit((61 - scores) / 2)][:rows]


def two_peaks(rng, rows):
    return np.where(rng.random(rows) < 0.4, rng.normal(35, 7, rows), rng.normal(62, 9, rows))


def bump(rng, rows):
    return np.where(rng.random(rows) < 0.12, rng.normal(56, 3, rows), rng.normal(50, 16, rows))


# Each shape's scores, and the range from which the cut-off is drawn. That range holds the shape's hard part.
SHAPES = {
    "steep shoulder": (shoulder, (54, 62)),
    "two peaks": (two_peaks, (40, 60)),
    "narrow bump": (bump, (48, 60)),
    "sharp peak": (lambda rng, rows: rng.laplace(50, 11, rows), (42, 58)),
    "triangle": (lambda rng, rows: rng.triangular(10, 55, 90, rows), (45, 62)),
    "log-normal": (lambda rng, rows: rng.lognormal(3, 0.7, rows), (10, 40)),
    "heavy tails": (lambda rng, rows: 50 + 9 * rng.standard_t(2, rows), (35, 65)),
}
# Those within 4 points below the cut-off move with this chance, and land this far past it. The chances are low, so
# that neither test always finds them.
GAMING = {
    "onto the cut-off": (0.05, lambda rng, gaps: 0 * gaps),
    "a little past it": (0.12, lambda rng, gaps: rng.uniform(0, 2, len(gaps))),
    "mirrored in it": (0.15, lambda rng, gaps: gaps),
    "far past it": (0.25, lambda rng, gaps: rng.exponential(8, len(gaps))),
    "around it": (0.7, lambda rng, gaps: np.maximum(rng.normal(1, 1.5, len(gaps)), -gaps)),
}


def verdicts(seed, rows, shape, gaming=None):
    rng, (draw, cutoffs) = np.random.default_rng([3, seed]), SHAPES[shape]
    scores, cutoff = draw(rng, rows), round(rng.uniform(*cutoffs), 1)
    if gaming:
        chance, past = GAMING[gaming]
        gaps = cutoff - scores
        scores = np.where((gaps > 0) & (gaps < 4) & (rng.random(len(gaps)) < chance), cutoff + past(rng, gaps), scores)
    try:
        flagged = se.fit(pd.DataFrame({"score": scores}), score="score", cutoff=cutoff, resamples=20).gaming_detected
    except ValueError:  # a refusal counts as an error, on either kind of table
        flagged = not gaming
    return {"fit": flagged, "rddensity": rddensity(scores, c=cutoff, bino_flag=False).test["p_jk"] < 0.05}


def ungamed(seeds, rows):
    return {shape: [verdicts(seed, rows, shape) for seed in seeds] for shape in SHAPES}


def gamed(seeds, rows):
    """The shapes take turns."""
    shapes = list(SHAPES)
    return {gaming: [verdicts(seed, rows, shapes[seed % len(shapes)], gaming) for seed in seeds] for gaming in GAMING}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ungamed, gamed)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--first-seed", type=int, default=1000, help="lower seeds were used in development")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in given.parts:
        found = parts[part](range(given.first_seed, given.first_seed + given.tables), given.rows)
        print(f"The share of {given.tables} {part} tables that were flagged:")
        print(pd.DataFrame({name: pd.DataFrame(own).mean() for name, own in found.items()}).T.to_string(), flush=True)
