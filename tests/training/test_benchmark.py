import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import strat_env
from strat_env.agents import from_policy, make_learner
from strat_env.training import benchmark, leaderboard, load_benchmark, training_env
from strat_env.training.benchmarking import seed_of_fresh_run
from strat_env.training.plan.suite import plan_suite, switch_of
from strat_env.training.plan.suites import SUITES
from strat_env.training.report import benchmark_tables
from strat_env.training.report.colours import looks_of
from strat_env.training.results.board import Board
from strat_env.training.results.scorecard import side_by_side
from strat_env.training.rl.seeds import seeds_for_training
from strat_env.training.run import workers
from strat_env.training.store import scorecards
from strat_env.training.store.fingerprints import fingerprint
from strat_env.training.store.scorecards import Anchors, Attempt, LearnerRecord, Scorecard, shipped_scorecard

pytestmark = pytest.mark.filterwarnings("ignore:too few", "ignore:.* failed on ")
ODD_NAME = "=<script>alert(1)</script>"
CLASSIC = SUITES["classic"]
TASKS = {name: CLASSIC.tasks[name] for name in ("noise", "exploration", "planning")}
SMALL = replace(CLASSIC, name="small", tasks=TASKS)


@pytest.fixture(scope="module", autouse=True)
def small_suite(tmp_path_factory):
    """Three tasks of the classic suite, with their part of its leaderboard."""
    card, path = shipped_scorecard("classic"), tmp_path_factory.mktemp("suite") / "small.json"
    card.suite, card.anchors = "small", {task: card.anchors[task] for task in TASKS}
    for learner in card.learners.values():
        learner.attempts = {task: learner.attempts[task] for task in TASKS}
    path.write_text(card.to_json())
    shipped = scorecards.leaderboard_path
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SUITES, "small", SMALL)
        patch.setattr(scorecards, "leaderboard_path", lambda suite: path if suite == "small" else shipped(suite))
        yield


class Holds:
    needs, training_steps = (), 0

    def __init__(self, place=0.5625):
        self.place = place

    def reset(self, rules, knowledge, rng):
        self._rules = rules

    def act(self, observation):
        return self._rules.range[0] + self.place * self._rules.width

    def update(self, observation, reward):
        pass

    def recommend(self):
        return self.act(None)


class CrashesOnSmallSamples(Holds):
    def act(self, observation):
        if self._rules.sample_size < 100:
            raise RuntimeError("too <few> agents")
        return super().act(observation)


class AsksForThePopulation(Holds):
    needs = ("population",)


def policies():
    return [from_policy(lambda seen, at=at: np.float32([at / 20]), "p", 500, at) for at in range(3)]


def play(out, **more):
    learners = {ODD_NAME: Holds(), "crashes": CrashesOnSmallSamples(), "told": AsksForThePopulation()}
    learners |= {"trained": policies(), "plan": "best-schedule", "zero": Holds(0.5)}
    return benchmark(learners, suite="small", seeds=2, out=out, **more)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("benchmark")
    with pytest.warns(UserWarning, match="crashes failed on noise: RuntimeError|too few seeds"):
        play(out)
    return out


@pytest.fixture(scope="module")
def scores(folder):
    return load_benchmark(folder).scores.pivot(index="task", columns="learner", values="score")


def test_scores_run_from_the_naive_policy_to_the_reference(folder, scores):
    assert list(pd.read_csv(folder / "scores.csv").columns) == ["learner", "track", "task", "score", "low", "high"]
    assert set(scores.index) == {*TASKS, "overall"}
    assert (scores.zero == 0).all()
    assert scores.plan.to_numpy() == pytest.approx(1, abs=1e-3)
    by_task = (
        load_benchmark(folder).episode_scores.query("learner == 'trained'").groupby("task").mean(numeric_only=True)
    )
    ratios = (by_task.expected_reward - by_task.naive_reward) / (by_task.reference_reward - by_task.naive_reward)
    assert scores.trained.drop("overall").to_dict() == pytest.approx(ratios.to_dict())
    assert by_task.score.to_dict() == pytest.approx(ratios.to_dict())
    assert scores.trained.overall == pytest.approx(scores.trained.drop("overall").mean())


@pytest.mark.parametrize("task", ["noise", "planning"])
def test_an_episodes_rewards_are_those_of_the_exact_schedules(folder, task):
    episode = load_benchmark(folder).episode_scores.query("learner == @ODD_NAME and task == @task").iloc[1]
    env = gym.make(f"StratEnv/{TASKS[task].env}")
    env.reset(seed=int(episode.seed))
    assert episode.expected_reward == pytest.approx(
        strat_env.evaluate_schedule(env, [1.25] * 100).mean_reward, abs=3e-5
    )
    assert episode.reference_reward == pytest.approx(strat_env.best_schedule(env).mean_reward, abs=3e-5)


def test_a_crash_costs_one_task_and_the_overall_score(folder, scores):
    assert set(scores.index[scores.crashes.isna()]) == {"noise", "overall"}
    assert scores.crashes.dropna().equals(scores[ODD_NAME].drop(["noise", "overall"]).rename("crashes"))
    assert set(pd.read_csv(folder / "failures.csv")["param.task"]) == {"noise"}
    assert "crashes failed on noise: RuntimeError: too &lt;few&gt; agents" in (folder / "report.html").read_text()


def test_the_naive_policy_stands_in_where_a_learner_cannot_play(scores):
    assert set(scores.index[scores.told.isna()]) == {"exploration"}
    assert scores.told.overall == pytest.approx(scores.told.drop("overall").sum() / 3)


def test_each_track_has_its_own_ranks(folder):
    found = load_benchmark(folder)
    summary = found.summary.set_index("learner")
    assert summary.groupby("track")["rank"].min().dropna().to_dict() == {"untrained": 1, "trained": 1, "told": 1}
    assert summary["rank"][["crashes", "plan"]].isna().all()
    assert sorted(found.pairs[["learner", "other"]].to_numpy().flat) == [ODD_NAME, "zero"]
    assert summary.loc["trained", ["track", "training_steps", "training_seeds"]].tolist() == ["trained", 500, 3]
    assert "500 steps in all, 3 training seeds" in (folder / "report.html").read_text()


def test_names_stay_text_and_every_link_of_the_page_leads_somewhere(folder):
    page = (folder / "report.html").read_text()
    assert "<script" not in page and "too few seeds" in page
    assert f"\n'{ODD_NAME}," in (folder / "scores.csv").read_text()
    links = {part.partition('"')[0] for part in page.split('href="#')[1:]}
    assert len(links) > 6 * 3 and all(f'id="{link}"' in page for link in links)


@pytest.mark.slow
def test_a_second_run_plays_only_what_is_missing_or_failed(folder, tmp_path, monkeypatch):
    out, calls, real = shutil.copytree(folder, tmp_path / "copy"), [], workers.play
    min(out.glob("parts/*.npz"), key=lambda part: part.stat().st_size).unlink()
    (out / "scores.csv").unlink()
    monkeypatch.setattr(workers, "play", lambda *arguments: calls.append(1) or real(*arguments))
    play(out)
    assert len(calls) == 2
    assert (out / "scores.csv").read_bytes() == (folder / "scores.csv").read_bytes()
    with pytest.raises(ValueError, match="holds a benchmark with other settings"):
        benchmark("rrm", suite="small", out=out)


@pytest.mark.slow
@pytest.mark.parametrize("suite", list(SUITES))
def test_a_suite_has_the_worlds_that_its_leaderboard_was_measured_on(suite, tmp_path):
    """If this fails, scores have changed: raise the suite's version, and make the leaderboard again."""
    shipped = shipped_scorecard(suite)
    assert (shipped.suite_version, len(shipped.seeds)) == (SUITES[suite].version, SUITES[suite].episodes)
    episodes = benchmark("best-fixed", suite=suite, seeds=2).episode_scores
    for task, anchors in shipped.anchors.items():
        own = episodes[episodes.task == task]
        assert own.naive_reward.tolist() == pytest.approx(anchors.naive[:2], abs=1e-4)
        assert own.reference_reward.tolist() == pytest.approx(anchors.reference[:2], abs=2e-3)
        gaps = np.subtract(anchors.reference, anchors.naive)
        assert (gaps.cumsum() / np.arange(1, len(gaps) + 1))[1:].min() > 0.005  # however few episodes are played


def test_a_scorecard_of_the_release_before_stands_beside_the_classic_leaderboard():
    results = leaderboard(Path(__file__).parents[1] / "release" / "v2" / "scorecard")
    assert results.suite == "classic" and {"planner", "ppo"} < set(results.summary.learner)
    assert len(results.summary) > len(shipped_scorecard("classic").learners)
    assert results.notes[0] == "The leaderboard was measured with strat-env 0.2.0. Version 0.3.0 measured planner."


def test_the_page_shows_the_worst_world_of_each_competitor_and_task(folder):
    page, episodes = (folder / "report.html").read_text(), load_benchmark(folder).episode_scores
    shown = re.findall(r"<figcaption>Its worst world, of seed (\d+)", page)
    played = episodes.dropna(subset="score").query("learner != 'plan'")
    worst = played.loc[played.groupby(["task", "learner"]).score.idxmin()]
    assert sorted(map(int, shown)) == sorted(worst.seed)


class Silent(Holds):
    """It may hold trained weights, for all that anybody can tell."""

    training_steps = None


class Practised(Holds):
    training_steps = 5000


@pytest.mark.parametrize(
    ("learner", "track"),
    [
        ("rrm", "untrained"),
        (make_learner("ucb", arms=3), "untrained"),
        (Holds, "untrained"),
        ({task: Holds() for task in TASKS}, "untrained"),
        (Silent, "undeclared"),
        (type("Wrapped", (type(make_learner("rrm")),), {})(), "undeclared"),
        (from_policy(lambda _: [0.0], "network"), "undeclared"),
        (Practised, "trained"),
        ({"noise": "rrm", "exploration": "ucb", "planning": "rrm"}, "trained"),
        ({"noise": Holds(0.2), "exploration": Holds(), "planning": Holds()}, "trained"),
        ({"noise": "rrm", "exploration": "rrm", "planning": "assume-rational"}, "told"),
        ("switch", "trained"),
    ],
)
def test_a_learner_is_untrained_only_if_it_says_so_and_is_the_same_on_every_task(learner, track):
    assert {cell.listed[1].track for cell in plan_suite(SMALL, {"mine": learner}).cells} == {track}


class Remembers(Holds):
    """It says that it is untrained, but counts the episodes in its class, where no copy forgets them."""

    episodes = 0

    def reset(self, rules, knowledge, rng):
        super().reset(rules, knowledge, rng)
        Remembers.episodes += 1
        self.place = 0.3 + Remembers.episodes / 40


def test_a_learner_that_carries_something_between_episodes_is_not_untrained(monkeypatch):
    monkeypatch.setitem(SUITES, "small", replace(SMALL, tasks={"noise": TASKS["noise"]}))
    with pytest.warns(UserWarning, match="Remembers played an episode again in another way"):
        results = benchmark([Remembers, Holds], suite="small", seeds=2)
    assert results.summary.set_index("learner").track.to_dict() == {"Holds": "untrained", "Remembers": "undeclared"}
    assert not any("not declared" in note for note in results.notes)


def test_a_learner_beside_its_own_row_of_the_leaderboard_keeps_its_colour():
    looks = looks_of(["rrm (this run)", "rrm", "mine (other)", "mine"])
    assert looks["rrm (this run)"] == looks_of(["rrm"])["rrm"] != looks["mine"] == looks["mine (other)"]


def test_the_switch_plays_the_best_model_free_learner_of_each_task():
    chosen = {cell.parameters["task"]: cell.listed[1].entrants[0].name for cell in plan_suite(SMALL, "switch").cells}
    scores = leaderboard(suite="small").scores.query("track == 'untrained' and learner not in ('planner', 'plug-in')")
    best = scores.pivot(index="learner", columns="task", values="score").idxmax().drop("overall")
    assert chosen == best.to_dict() == switch_of(shipped_scorecard("small"))


@pytest.mark.slow
def test_a_fresh_run_records_its_seed_and_stands_only_beside_its_own_worlds(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("strat_env.training.report.world_plot.world_plot", lambda *_: b"")
    command = ("benchmark", "--suite", "small", "--learners", "rrm,naive", "--seeds", 2, "--fresh", "--out", "fresh")
    status, out, errors = cli(*command)
    fresh = load_benchmark("fresh")
    assert status == 0 and f"fresh worlds of seed {fresh.fresh_seed}" in out, errors
    assert "On the public worlds, the leaderboard has rrm 0." in out
    assert f"--fresh-seed {fresh.fresh_seed}" in (tmp_path / "fresh" / "report.html").read_text()
    assert fresh.episode_scores.seed.nunique() == 2
    assert set(fresh.episode_scores.seed).isdisjoint(shipped_scorecard("small").seeds)
    assert cli(*command)[0] == 0 and load_benchmark("fresh").fresh_seed == fresh.fresh_seed
    repeated = benchmark("rrm,naive", suite="small", seeds=2, fresh_seed=fresh.fresh_seed)
    pd.testing.assert_frame_equal(repeated.scores, fresh.scores)
    assert seed_of_fresh_run(None) != fresh.fresh_seed
    assert set(leaderboard("fresh").summary.learner) == {"rrm", "naive"}
    with pytest.raises(ValueError, match="fresh worlds of seed"):
        leaderboard(folder, "fresh")


def test_ranks_follow_the_scores_and_uncertain_differences_are_listed_apart():
    trained = leaderboard(suite="classic").summary.query("track == 'trained'")
    assert trained["rank"].tolist() == list(range(1, 9)) and trained.score.is_monotonic_decreasing
    assert trained.tied_with.iloc[[0, -1]].tolist() == ["ppo, sac, td3", "recurrent-ppo"]
    table = benchmark_tables.ranked(Board(shipped_scorecard("classic")).tracks["trained"])
    assert table.rows[0][table.header.index("Not told apart from")] == "2, 4, 5"


def test_a_folder_is_set_beside_the_leaderboard_without_playing(folder, cli, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "play", None)
    status, out, _ = cli("leaderboard", folder, "--report", "both.html")
    assert status == 0 and "plug-in" in out and ODD_NAME in out and "first 2 episodes" in out
    assert (tmp_path / "both.html").read_text().count('class="yours"') == 6


@pytest.mark.parametrize("suite", ["open", "classic"])
def test_training_never_meets_a_world_of_the_evaluation(suite):
    def worlds(task, seeds):
        env = task.make().unwrapped
        return {env.reset(seed=seed) and fingerprint(env.scenario).digest for seed in seeds}

    plan = plan_suite(SUITES[suite], "schedule-search")
    for cell in plan.cells:
        recipe = cell.listed[1].entrants[0]
        first = seeds_for_training(recipe.seed)[1]
        met = worlds(recipe.environment, range(first, first + 3))
        assert len(met) == 3 and met.isdisjoint(worlds(cell.environment, plan.seeds[:3]))


@pytest.mark.parametrize(
    ("task", "suite", "offered"),
    [("unseen", None, "Open-v0"), ("unseen", "features", "Causal-v0"), ("wrong-model", None, "Unknown-v0")],
)
def test_a_held_out_task_is_trained_for_on_another(task, suite, offered):
    assert training_env(task, suite).spec.id == f"StratEnv/{offered}"


@pytest.mark.parametrize(
    ("learners", "options", "message"),
    [
        ("rmm", {}, "rrm"),
        ([], {}, "no learners"),
        ("rrm,rrm", {}, "listed twice"),
        ("rrm", {"keywords": {"horizon": 5}}, "the suite is fixed"),
        ("rrm", {"seeds": 1}, "seeds"),
        ("rrm", {"seeds": 10**6}, "limit"),
        ({"mine": {"planning": Holds()}}, {}, "no learner for the task noise"),
        ({"mine": {"lagg": Holds()}}, {}, "lagg"),
        ({"mine": dict.fromkeys(TASKS, policies()) | {"noise": policies()[:2]}}, {}, "as many training seeds"),
        ({"mine": dict.fromkeys(CLASSIC.tasks, Holds())}, {}, 'pass suite="classic"'),
        ("rrm", {"suite": "opne"}, "Did you mean 'open'"),
        ("rrm", {"fresh_seed": CLASSIC.seed}, "not fresh"),
        ("rrm", {"fresh_seed": -1}, "at least 0"),
    ],
)
def test_a_mistake_is_named_before_any_work(learners, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        benchmark(learners, out=tmp_path / "out", **{"suite": "small"} | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"seeds": [1]}, "each of the 1 episodes"),
        ({"anchors": {"lag": {"naive": [0, 0], "reference": [1, 1]}}}, "not the suite's"),
        ({"suite_version": 7}, "was edited"),
    ],
)
def test_a_scorecard_that_is_not_as_written_is_refused(folder, tmp_path, change, message):
    for name in ("settings.json", ".strat-env-files"):
        shutil.copy(folder / name, tmp_path)
    (tmp_path / "scorecard.json").write_text(json.dumps(json.loads((folder / "scorecard.json").read_text()) | change))
    with pytest.raises(ValueError, match=message):
        leaderboard(tmp_path)


def card_of(scores, version=1, naive=0.0):
    """One learner, with these scores by task, training seed and episode."""
    count, seeds = len(scores[0][0]), list(range(len(scores[0])))
    attempts = {str(at): Attempt(rewards=rows, training_seeds=seeds) for at, rows in enumerate(scores)}
    anchors = dict.fromkeys(attempts, Anchors(naive=[naive] * count, reference=[1] * count))
    learners = {"a": LearnerRecord(track="trained", needs=[], attempts=attempts)}
    return Scorecard(
        suite="small", suite_version=version, versions={}, seeds=list(range(count)), anchors=anchors, learners=learners
    )


def test_the_overall_interval_allows_for_training_seeds_and_for_tasks_that_move_together():
    def width(scores):
        found = Board(card_of(scores)).rows[0].estimates["overall"]
        return found.high - found.low

    assert width([[[0.1, 0.5, 0.9]]] * 9) == pytest.approx(width([[[0.1, 0.5, 0.9]]]))
    assert width([[[0.4] * 3, [0.5] * 3, [0.6] * 3]]) == pytest.approx(2 * 4.302653 * 0.1 / 3**0.5)


def test_only_scores_of_one_suite_are_set_side_by_side():
    first = "first", card_of([[[0.5, 0.7]]])
    with pytest.raises(ValueError, match="version 2 of the suite"):
        side_by_side([first, ("later", card_of([[[0.5, 0.7]]], version=2))])
    card, notes = side_by_side([first, ("other", card_of([[[0.5, 0.7]]], naive=0.1))])
    assert list(card.learners) == ["a", "a (other)"] and "earned otherwise" in notes[0]


@pytest.mark.slow
def test_the_command_trains_in_parallel_and_takes_a_trained_folder(cli):
    assert cli("train", "--env", "Mixed-v0", "--algorithm", "ppo", "--steps", 64, "--out", "policy")[0] == 0
    learners = ("--learners", "policy,schedule-search", "--set", "schedule-search.steps=800")
    status, out, errors = cli(
        "benchmark", *learners, "--suite", "classic", "--quick", "--seeds", 2, "--jobs", 2, "--out", "run"
    )
    assert status == 0, errors
    assert "800 steps a task, 1 training seed" in out and "cannot play" in out
    assert set(load_benchmark("run").scores.track) == {"trained"}
