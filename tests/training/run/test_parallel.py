"""Workers: in processes, in threads and on a Dask cluster that the test starts on this machine."""

import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
import torch
from distributed import Client, LocalCluster
from own_learners import Constant
from support import gaussian

from strat_env import Rational
from strat_env.agents import from_policy
from strat_env.training import compare, load_results

SHORT = {"keywords": {"horizon": 5}, "seeds": 40}
LEARNER = """
import os, time

class Mine:
    needs = ()
    def reset(self, rules, knowledge, rng): pass
    def update(self, observation, reward): pass
    def recommend(self): return 1.0
    def act(self, observation):
        {body}
"""


def unruly(observation):
    time.sleep(0.001)  # so that threads take turns
    return np.random.uniform(-1, 1, 1)  # noqa: NPY002


def cluster(**size):
    return LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None, **size)


def test_threads_give_the_results_of_one():
    learner = from_policy(unruly, "unruly")
    with joblib.parallel_config(backend="threading"):
        threaded = compare("Mixed-v0", learner, jobs=4, **SHORT)
    assert threaded.steps.equals(compare("Mixed-v0", learner, **SHORT).steps)


@pytest.mark.filterwarnings("ignore:too few")
def test_the_global_generators_do_not_show_the_episodes_seed():
    seen = []

    class Peeks(Constant):
        def reset(self, rules, knowledge, rng):
            seen.append((int(np.random.get_state()[1][0]), torch.initial_seed(), random.random()))  # noqa: NPY002

    (seed,) = compare("Mixed-v0", Peeks, seeds=1, keywords={"horizon": 1}).episodes.seed.tolist()
    ((numpy_seed, torch_seed, draw),) = seen
    assert numpy_seed != seed % 2**32 and torch_seed != seed and draw != random.Random(seed).random()


@pytest.mark.slow
def test_a_dask_worker_with_several_threads_gives_the_same_results_without_the_callers_files(tmp_path, monkeypatch):
    """The worker starts in another folder, where the relative paths lead nowhere."""
    (tmp_path / "t.csv").write_text("s,y\n0,0\n0.6,0\n0.5,1\n1,1\n")
    scenario = gaussian(Rational()).to_dict() | {"population": {"file": "t.csv", "score": "s", "label": "y"}}
    learners = ["rrm", from_policy(lambda _: [time.sleep(0.001) or np.random.uniform(-1, 1)], "unruly")]  # noqa: NPY002
    arguments = {"keywords": {"horizon": 3, "scenario": scenario}, "seeds": 40}
    with cluster(threads_per_worker=4) as running, Client(running):
        monkeypatch.chdir(tmp_path)
        with joblib.parallel_config(backend="dask"):
            remote = compare("Noisy-v0", learners, jobs=-1, **arguments)
    assert remote.steps.equals(compare("Noisy-v0", learners, **arguments).steps)


@pytest.mark.slow
def test_a_cluster_of_one_thread_does_the_work_with_the_users_modules_as_they_now_are(cli, monkeypatch, tmp_path):
    body = "from far.away import THRESHOLD; open(os.environ['LOG'], 'a').write(f'{os.getpid()} '); return THRESHOLD"
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    with cluster(threads_per_worker=1) as running:
        Path("code/far").mkdir(parents=True)  # the worker's own path does not lead here
        Path("code/sent.py").write_text(LEARNER.format(body=body))
        Path("code/far/away.py").write_text("THRESHOLD = 0.5")
        command = f"compare --env Mixed-v0 --learners code/sent.py:Mine --out a --dask {running.scheduler_address}"
        assert cli(*command.split(), "--set", "horizon=2")[0] == 0
        assert set(load_results("a").steps.threshold) == {0.5}
        Path("code/far/away.py").write_text("THRESHOLD = 1.5")
        with Client(running) as client, joblib.parallel_config(backend="dask"):
            assert set(compare("Mixed-v0", sys.modules["sent"].Mine(), jobs=-1, **SHORT).steps.threshold) == {1.5}
            workers = set(client.run(lambda: psutil.Process().pid).values())
    assert set(map(int, Path("log").read_text().split())) == workers


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_command(tmp_path, ending):
    (tmp_path / "mine.py").write_text(LEARNER.format(body="open('playing', 'w').close(); time.sleep(600)"))
    arguments = "-m strat_env compare --env Mixed-v0 --learners mine:Mine --jobs 2 --quiet"
    command = subprocess.Popen([sys.executable, *arguments.split()], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while not (tmp_path / "playing").exists():
        assert command.poll() is None
        time.sleep(0.1)
    children = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(ending)
    command.wait()
    _, left = psutil.wait_procs(children, timeout=45)
    alive = [child for child in left if child.status() != psutil.STATUS_ZOMBIE]
    for child in alive:
        child.kill()
    assert (len(children) >= 2, alive) == (True, [])
