"""Time and memory of whole commands on large inputs, and on inputs past the limits. For Linux."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from strat_env import limits

SOLVE = "solve --score score --label repaid --reach 0.5 --rational 0.4 --noisy 0.4 --sigma 0.1 --data"


def run(command: str, *, capped: bool = False) -> None:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    # A process of its own starts it, since a child's peak memory counts its parent's.
    launcher = "import resource as r, subprocess as s, sys; c = s.call(sys.argv[1:], stdout=s.DEVNULL); "
    launcher += "print(c, r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    start = time.perf_counter()
    arguments = [sys.executable, "-c", launcher, sys.executable, "-m", "strat_env", *command.split()]
    status, kilobytes = subprocess.check_output(arguments, preexec_fn=cap if capped else None).split()
    shown = command.replace(SOLVE, "solve")
    print(
        f"{time.perf_counter() - start:6.1f} s {int(kilobytes) / 1e6:5.2f} GB  exit {int(status)}  {shown}", flush=True
    )


def write_table(rows: int, groups: int = 0) -> str:
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)
    table = pd.DataFrame({"score": rng.normal(labels, 0.4).round(9), "repaid": labels})
    if groups:
        table["branch"] = rng.integers(groups, size=rows)
    table.to_csv(f"{rows}.csv", index=False)
    return f"{rows}.csv"


def main() -> None:
    for rows in (10**6, limits.ROWS):
        run(f"{SOLVE} {write_table(rows)}")
    run(f"{SOLVE} {write_table(500_000, limits.GROUPS)} --group branch")
    for seeds in (1000, 10_000):
        run(f"compare --env Mixed-v0 --learners rrm --quiet --seeds {seeds} --out {seeds}")
    print("Past the limits, with 1 GiB and 10 s of processor time:", flush=True)
    Path("long.csv").write_bytes(b"score,repaid\n" + b"1,1\n" * (2 * limits.ROWS))
    with Path("large.csv").open("wb") as stream:
        stream.truncate(10 * limits.FILE_BYTES)
    Path("groups.csv").write_text("score,repaid,id\n" + "".join(f"{at},{at % 2},{at}\n" for at in range(100_000)))
    values = list(range(1, 1000))
    Path("sweep.toml").write_text(
        f'envs = ["Noisy-v0"]\nlearners = ["rrm"]\n[grid]\nbins = {values}\nhorizon = {values}'
    )
    for command in (
        *(f"{SOLVE} {file}" for file in ("long.csv", "large.csv", "groups.csv --group id")),
        *(f"compare --set {keyword}=1e18" for keyword in ("bins", "horizon", "sample_size")),
        "compare --seeds 1000000000",
        "train --env Noisy-v0 --hyper n_envs=1e9 --out policy",
        "sweep sweep.toml --out sweep",
    ):
        run(command, capped=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
