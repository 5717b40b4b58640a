"""Checks `fit` on simulated loan books whose truth is known.

python benchmarks/fitting.py [advice] [behaviour] [speed] [--books N] [--rows N] [--first-seed N]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from books import BEHAVIOURS, SHAPES, Book
from lenders import ODDS, POPULATIONS, REACHES, Lender

YEARS = {"worsening": ((-20, 15, -15), (20, 0, 0), (0, -15, 20)), "improving": ((0, -10, 15), (0, 0, 5), (0, 10, -10))}
# A book takes one entry of each, where the first is twice as likely as each other.
TRAITS = {
    "who games": {
        "all alike": {},
        "good risks more": {"gamers": (0.2, 0.6)},
        "bad risks more": {"gamers": (0.6, 0.3)},
        "higher scores more": {"gamers": (0.35, 0.35), "keenness": 1.8},
        "nobody": {"gamers": (0, 0)},
    },
    "moves": {"not real": {}, "half real": {"real": 0.5}, "real": {"real": 1}},
    "landing": {"on it": {}, "past it": {"overshoot": 12}, "evenly past it": {"overshoot": 6, "overshoots": "uniform"}},
    "overrides": {"none": {}, "blind": {"overrides": 0.05, "skill": 0}, "skilled": {"overrides": 0.05}},
    "young loans": {"none": {}, "blank": {"young": "blank"}, "repaid so far": {"young": "repaid"}},
    "years": {"one": {}} | {name: {"years": years} for name, years in YEARS.items()},
    "population": {name: {"population": name} for name in POPULATIONS},
    "odds": {name: {"odds": name} for name in ODDS},
    "reaches": {name: {"reaches": name} for name in REACHES},
}


def lender_row(seed, rows):
    rng = np.random.default_rng([2, seed])
    row = {trait: str(rng.choice([next(iter(kinds)), *kinds])) for trait, kinds in TRAITS.items()}
    settings = {key: value for trait, kind in row.items() for key, value in TRAITS[trait][kind].items()}
    drawn = {"cutoff": int(rng.integers(590, 651)), "reach": rng.uniform(10, 45), "even": rng.uniform(545, 575)}
    lender = Lender(rows=rows, seed=seed, **settings, **drawn)
    period, profits, row["refused"] = "year" if len(lender.years) > 1 else None, lender.profits, False
    try:
        found = lender.fit(period=period)
    except ValueError:  # it took the book to lack some of the declined, and the lender answers that it does not
        found, row["refused"] = lender.fit(period=period, all_applicants=True), True
    cutoff, gain = found.recommended_threshold, found.gain
    return row | {
        "provisional": bool(found.trial and found.trial.is_needed),
        "loss": lender.regret(cutoff.estimate),
        "loss of keeping": lender.regret(lender.cutoff),
        "cut-off covered": cutoff.low <= profits.idxmax() <= cutoff.high,
        "gain covered": gain.low <= profits[cutoff.estimate] - profits[lender.cutoff] <= gain.high,
    }


def advice(seeds, rows):
    """Books that the model did not make. A loss is a share of the best profit."""
    books = pd.DataFrame([lender_row(seed, rows) for seed in seeds], index=seeds)

    def summary(own):
        firm = own[~own.provisional]
        counts = {"books": len(own), "provisional": own.provisional.sum(), "firm, over 2%": (firm.loss > 0.02).sum()}
        counts["refused at first"] = own.refused.sum()
        losses = {"median loss": firm.loss.median(), "worst loss": firm.loss.max()}
        return counts | losses | own[["cut-off covered", "gain covered"]].mean().to_dict()

    parts = {"every book": books} | {f"{trait}: {kind}": own for trait in TRAITS for kind, own in books.groupby(trait)}
    print(pd.DataFrame({name: summary(own) for name, own in parts.items()}).T.round(4).to_string(), end="\n\n")
    print(f"Keeping the old cut-off loses {books['loss of keeping'].median():.1%} at the median. Provisional or poor:")
    print(books[books.provisional | books.refused | (books.loss > 0.02)].round(3).to_string(), end="\n\n", flush=True)


def book_row(seed, rows):
    rng, scores = np.random.default_rng([2, seed]), ["continuous", "whole", "comb-like"][seed % 3]
    book = Book(
        list(SHAPES)[seed % len(SHAPES)],
        list(BEHAVIOURS)[1 + seed // 5 % 4],
        reach=rng.uniform(15, 35),
        cutoff=int(rng.integers(610, 681)),
        rows=rows,
        whole=scores != "continuous",
        comb=0.3 if scores == "comb-like" else 0,
        seed=seed,
    )
    found = book.fit(label=None)
    reach, crossed = found.reach, found.crossed
    return {
        "scores": scores,
        "detected": found.gaming_detected,
        "reach within 10%": bool(reach and abs(reach.estimate / book.reach - 1) < 0.1),
        "crossed within 0.01": abs(crossed.estimate - book.crossed) < 0.01,
        "reach covered": bool(reach and reach.low <= book.reach <= reach.high),
        "crossed covered": crossed.low <= book.crossed <= crossed.high,
    }


def behaviour(seeds, rows):
    """Books whose people respond as the model has it, so that they have a true reach."""
    books = pd.DataFrame([book_row(seed, rows) for seed in seeds]).assign(books=1)
    print(books.groupby("scores").sum().T.to_string(), end="\n\n", flush=True)


def speed(*_):
    """The whole command, from a file of a million rows to the page."""
    lender = Lender(rows=1_000_000, gamers=(0.2, 0.6), overrides=0.05, young="blank", years=YEARS["worsening"])
    with tempfile.TemporaryDirectory() as folder:
        lender.frame.to_csv(f"{folder}/book.csv", index=False)
        flags = "--score score --cutoff cutoff --label repaid --gain 1000 --loss 6000 --age months --matures-at 24"
        command = [sys.executable, "-m", "strat_env", "fit", "--data", "book.csv", *flags.split(), "--quiet"]
        subprocess.run([*command, "--period", "opened", "--out", "out"], cwd=folder, check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"A million rows: {used.ru_utime + used.ru_stime:.1f} CPU seconds and {used.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (advice, behaviour, speed)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--books", type=int, default=200)
    parser.add_argument("--rows", type=int, default=60_000)
    parser.add_argument("--first-seed", type=int, default=1000, help="lower seeds were used in development")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in given.parts:
        parts[part](range(given.first_seed, given.first_seed + given.books), given.rows)
