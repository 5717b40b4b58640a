"""The time from the start of Python to a first step, over that of importing gymnasium, scipy.stats and numba."""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import strat_env

IMPORTS = "import gymnasium, scipy.stats, numba"
FIRST_STEP = "import gymnasium, strat_env; env = gymnasium.make('StratEnv/{}'); env.reset(); env.step([0.0])"


def processor_time(code: str, cache: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    compileall.compile_dir(Path(strat_env.__file__).parent, quiet=1)  # as pip leaves an installed package
    print(f"{'':<14}{'empty cache':>12}{'warm cache':>12}")
    for name in sys.argv[1:] or ["Noisy-v0", "Fico-v0", "Unknown-v0", "Climb-v0"]:
        with tempfile.TemporaryDirectory() as cache:
            empty = processor_time(FIRST_STEP.format(name), cache)
            turns = [[processor_time(code, cache) for code in (IMPORTS, FIRST_STEP.format(name))] for _ in range(3)]
        imports, warm = map(min, zip(*turns, strict=True))
        print(
            f"{name:<14}{empty / imports:12.2f}{warm / imports:12.2f}   (the imports take {imports:.2f} s)", flush=True
        )
