"""The generator of hidden segments, and the ids that draw from it."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from longrun_support import follow_people
from support import assert_mean, make

from strat_env import OpenWorlds, Scenario, evaluate_schedule, mechanisms
from strat_env.envs.presets import OPEN_PRESETS
from strat_env.model.families import unseen
from strat_env.planning.scenarios import lattice_of
from strat_env.training.plan.tasks import task_of

EDGES = np.linspace(-1, 3, 65)


def worlds(generator, count=30):
    rng = np.random.default_rng(0)
    return [generator(rng) for _ in range(count)]


def quantities(generator, count=2000):
    rng = np.random.default_rng(0)
    return generator.quantities(np.array([generator.draw(rng) for _ in range(count)]))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("Open-v0", {}),
        ("Open-v0", {"bins": 50, "adaptation_rate": 0.5}),
        ("CreditScores-v0", {}),
        ("CreditScores-v0", {"bins": 100}),
        ("Wild-v0", {"adaptation_rate": 0.5}),
    ],
)
def test_a_world_that_is_filled_from_its_numbers_is_its_scenario(name, keywords):
    env = make(name, **keywords).unwrapped
    for seed in range(6):
        env.reset(seed=seed)
        filled = env.worlds.source.dynamics.lattice
        general = lattice_of(env.scenario.game, env.axis.edges, env.settings.adaptation_rate)
        groups = len(env.scenario.game.cohorts)
        assert not filled.base[0, groups:].any()
        for field in ("base", "chances", "shares", "aims", "affords", "prices"):
            assert getattr(filled, field)[0, :groups] == pytest.approx(getattr(general, field)[0], rel=1e-7, abs=1e-9)
        cycle = ["cycle_period", "cycle_phase"]
        for field in set(general.rules.dtype.names) - set([] if general.rules["cycle_amplitude"].any() else cycle):
            assert filled.rules[field][0, :groups] == pytest.approx(general.rules[field][0]), field
        assert env.loss == env.scenario.loss


def test_an_open_world_earns_what_its_people_do():
    generator, rng = OpenWorlds(mechanisms={"word_of_mouth": True, "cycle": True}), np.random.default_rng(0)
    env = make("Segments-v0", scenario=generator, actions="discrete")
    env.reset(seed=4)
    edges, game = [26, 30, 34, 22, 38], env.unwrapped.scenario.game
    by_segment = []
    for cohort, chances in zip(game.cohorts, lattice_of(game, EDGES).chances[0], strict=True):
        people = follow_people(cohort, chances, edges, round(60_000 * cohort.share), rng)
        by_segment.append(
            [(person[2] >= edge) * (2.0 * person[1] - 1) for edge, person in zip(edges, people, strict=True)]
        )
    for edge, profits in zip(edges, zip(*by_segment, strict=True), strict=True):
        assert_mean(np.concatenate(profits), env.step(edge)[4]["profit"])


@pytest.mark.parametrize("name", OPEN_PRESETS)
def test_nothing_that_an_environment_shows_tells_of_the_segments(name):
    env, shown = make(name), set()
    for seed in range(5):
        observation, info = env.reset(seed=seed)
        assert info == {}
        assert len(env.unwrapped.scenario.game.cohorts) >= 2
        info = env.step(np.zeros(1))[4]
        shown.add(
            (observation.shape, tuple(info), env.unwrapped.group_names, tuple(evaluate_schedule(env, [0]).mean_scores))
        )
    ((_, keys, names, scores),) = shown
    assert (names, scores) == ((), ("mean_score",))
    assert not any("/" in key for key in keys)
    with pytest.raises(ValueError, match="groups that a learner can see"):
        make(name, per_group=True)
    json.loads(env.spec.to_json())


@pytest.mark.parametrize("name", ["Open-v0", "CreditScores-v0", "Unseen-v0"])
def test_the_native_vector_environment_plays_the_lone_ones_episodes(name):
    keywords = {"sample_size": None, "horizon": 4}
    native = gym.make_vec(f"StratEnv/{name}", 3, **keywords)
    lone = gym.make_vec(f"StratEnv/{name}", 3, vectorization_mode="sync", **keywords)
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    assert native.reset(seed=5)[0] == pytest.approx(lone.reset(seed=5)[0])
    for actions in np.random.default_rng(0).uniform(-0.5, 0.5, (11, 3, 1)):
        for ours, theirs in zip(native.step(actions)[:3], lone.step(actions)[:3], strict=True):
            assert ours == pytest.approx(theirs)


def test_a_copy_of_an_environment_goes_on_as_it_does():
    env = make("WordOfMouth-v0")
    env.reset(seed=0)
    env.step(np.zeros(1))
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env.unwrapped))]
    first, *others = ([played.step(np.full(1, 0.1))[1] for _ in range(3)] for played in (env, *copies))
    assert others == [first, first]


def test_the_tasks_draw_unrelated_worlds_from_one_seed():
    reaches = set()
    for name in OPEN_PRESETS:
        env = make(name)
        env.reset(seed=0)
        reaches.add(env.unwrapped.scenario.game.cohorts[0].context.cost)
    assert len(reaches) == len(OPEN_PRESETS)


def test_switching_a_mechanism_changes_nothing_else_in_a_world():
    on, off = (quantities(OpenWorlds(mechanisms={"cycle": switch}), 50) for switch in (True, False))
    assert (on["cycle.amplitude"] >= 0.5).all()
    assert not off["cycle.amplitude"].any()
    assert all(np.array_equal(on[name], off[name]) for name in on if name != "cycle.amplitude")


def test_quantities_have_the_stated_ranges_and_mechanisms_their_chances():
    drawn = quantities(OpenWorlds(ranges={"sigma": (0.1, 0.2), "turnover": 0.3}, mechanisms={"margin": 0.25}))
    assert np.quantile(drawn["sigma"], [0, 0.25, 1]) == pytest.approx([0.1, 0.125, 0.2], abs=0.003)
    assert np.quantile(drawn["reach"], [0, 0.5, 1]) == pytest.approx([0.25, (0.25 * 2.2) ** 0.5, 2.2], abs=0.03)
    assert (drawn["turnover"] == 0.3).all()
    assert_mean(drawn["margin"][:, 0] > 0, 0.25)
    assert_mean(drawn["adaptation_rate"][:, 0] > 0, 0.5)
    assert ((drawn["adaptation_rate"] > 0).std(axis=1) == 0).all()
    assert np.ptp(drawn["cycle.period"], axis=1).max() == 0
    for count in (2, 3, 4):
        assert_mean(np.count_nonzero(drawn["size"], axis=1) == count, 1 / 3)


@pytest.mark.parametrize("shape", ["normal", "right-skewed", "left-skewed", "student", "uniform", "laplace"])
def test_each_shape_has_the_stated_mean_and_deviation(shape):
    ranges = {"segments": 1, "centre": 0.6, "offset": 0, "separation": 0.8, "deviation": 0.25, "positive_rate": 0.5}
    lattice = lattice_of(worlds(OpenWorlds(shapes=[shape], ranges=ranges), 1)[0].game, EDGES)
    middles, shares = EDGES[:-1] + 1 / 32, lattice.base[0, 0]
    assert shares @ middles == pytest.approx(1.0, abs=0.005)
    assert shares @ (middles - 1) ** 2 == pytest.approx(0.25**2 + 0.4**2, rel=0.03)


def test_the_chance_of_label_1_falls_somewhere_only_in_unseen_worlds():
    def falls(scenario):
        return np.diff(lattice_of(scenario.game, EDGES).chances).min()

    assert min(map(falls, worlds(OpenWorlds()))) > -1e-8
    assert max(map(falls, worlds(unseen, 10))) < -1e-3


def test_a_generator_and_its_worlds_are_plain_data():
    generator = OpenWorlds(mechanisms={"cycle": True}, ranges={"reach": (0.3, 0.5)}, shapes=["laplace"], stream=3)
    assert OpenWorlds.from_dict(json.loads(json.dumps(generator.to_dict()))) == generator
    (world,) = worlds(generator, 1)
    assert Scenario.from_dict(world.to_dict()) == world


def test_mechanisms_names_those_that_are_on():
    def named(**switches):
        env = make(
            "LateOutcomes-v0", scenario=OpenWorlds(mechanisms=switches, ranges={"segments": 3, "cycle.period": 25})
        )
        env.reset(seed=0)
        return "; ".join(mechanisms(env))

    on, off = named(cycle=True, word_of_mouth=True), named(cycle=False, word_of_mouth=False)
    assert all(phrase in on for phrase in ("3 hidden segments", "word of mouth", "period 25 rounds", "10 rounds late"))
    assert "word of mouth" not in off
    assert "cycle" not in off


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"range": {}}, "unknown key of the generator: 'range'. Did you mean 'ranges'"),
        ({"generator": "open"}, "unknown generator 'open'"),
        ({"ranges": {"reech": 1}}, "unknown range 'reech'. Did you mean 'reach'"),
        ({"ranges": [1, 2]}, "ranges must be a dict"),
        ({"ranges": {"reach": (1, 0.5)}}, "the range of reach is an empty range"),
        ({"ranges": {"reach": (0.01, 0.5)}}, "the range of reach must be at least 0.0625"),
        ({"ranges": {"reach": (1, 2, 3)}}, "the range of reach must be two numbers"),
        ({"ranges": {"reach": "far"}}, "the range of reach must be"),
        ({"ranges": {"turnover": (0, 1.5)}}, "the range of turnover must be at most 1"),
        ({"ranges": {"sigma": float("nan")}}, "the range of sigma must be a finite number"),
        ({"ranges": {"segments": (1.5, 3)}}, "the range of segments must be a whole number"),
        ({"ranges": {"segments": 100}}, "the range of segments must be at most 16"),
        ({"ranges": {"after.reject": (-0.02, 0)}}, "the range of after.reject rounds to nothing"),
        ({"ranges": {"centre": 0}, "population": "fico"}, "describes a drawn population"),
        ({"mechanisms": {"cycles": True}}, "unknown mechanism 'cycles'. Did you mean 'cycle'"),
        ({"mechanisms": {"cycle": 2}}, "the chance of cycle .* must be at most 1"),
        ({"shapes": []}, "shapes is empty"),
        ({"shapes": "normal"}, "shapes must be a list"),
        ({"similarity": -1}, "similarity must be at least 0"),
    ],
)
def test_a_bad_key_or_range_is_refused_with_the_cause(data, message):
    with pytest.raises(ValueError, match=message):
        make("Open-v0", scenario={"generator": "open-worlds"} | data)


def test_the_generator_of_an_id_can_be_edited_as_on_the_command_line():
    edits = {"scenario.ranges.after.reject": -0.125, "scenario.mechanisms.after.reject": True}
    env = task_of("Cycle-v0", edits).inner
    env.reset(seed=0)
    assert {(group.dynamics.after.reject, bool(group.dynamics.cycle)) for group in env.scenario.groups} == {
        (-0.125, True)
    }
    with pytest.raises(ValueError, match="cycle"):
        task_of("Cycle-v0", {"scenario.mechanisms.cylce": False})
