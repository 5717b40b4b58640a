"""Scenarios with dynamics, and the second route to their numbers: people, followed one by one."""

from dataclasses import replace

import numpy as np
import support
from scipy import special, stats

from strat_env import Dynamics, Group, Noisy, Population, PowerCost, Rational, TablePopulation
from strat_env.planning.payoffs import Payoffs
from strat_env.planning.planner import Planner
from strat_env.planning.scenarios import lattice_of

BUSY = Dynamics(0.4, 0.1, {"true_accept": 0.15, "false_accept": -0.4, "reject": -0.12})
CYCLE = {"amplitude": 1, "period": 8, "phase": 0.125}
RESTLESS = replace(BUSY, adaptation_rate=0.3, cycle=CYCLE)


def climb(**changes):
    return replace(support.preset("Climb-v0"), **changes)


def lending():
    return support.preset("Lending-v0")


def wander(features, threshold, rng, context):
    """Moves both ways, at random, and further with label 1."""
    return features + rng.normal(0, 0.2 + 0.2 * context.labels) * (features < threshold + 0.5)


def two_groups():
    poorer = Population(stats.norm(-0.2, 0.4), stats.norm(0.8, 0.4), positive_rate=0.4)
    own = Group("b", 0.3, poorer, PowerCost(3, 2), [(Noisy(0.3), 0.5), (Rational(), 0.5)], dynamics=Dynamics(0.9, 0.3))
    return climb(groups=[Group("a", 0.7), own], dynamics=BUSY, loss=support.Loss(2, 0.5))


def restless_groups():
    """One group has word of mouth and a cycle, and the other has a cycle of its own."""
    first, second = two_groups().groups
    second = replace(second, dynamics=Dynamics(0.9, 0.3, cycle={"amplitude": 2, "period": 3.5}))
    return replace(two_groups(), groups=[first, second], dynamics=RESTLESS)


def table(sign=1):
    scores, labels = support.rows()
    after = {key: sign * change for key, change in vars(BUSY.after).items()}
    return climb(
        population=TablePopulation(sign * scores, labels, lower_is_better=sign < 0),
        thresholds=(-1, 3) if sign > 0 else (-3, 1),
        dynamics=Dynamics(BUSY.improvement, BUSY.turnover, after),
    )


# One of each kind of scenario.
EVOLVING = {
    "climb": climb,
    "lending": lending,
    "spread and margin": lambda: climb(
        responses=[(Rational(), 0.3), (Noisy(0.2, margin=0.15), 0.7)], benefit_spread=0.5, dynamics=BUSY
    ),
    "groups": two_groups,
    "table": table,
    "lower is better": lambda: table(-1),
    "own cost": lambda: climb(cost=support.uphill_cost, dynamics=BUSY),
    "own shares": lambda: climb(
        responses=[(Rational(), support.rising_share), (Noisy(0.2), support.falling_share)], dynamics=BUSY
    ),
    "own response": lambda: climb(responses=[(wander, 0.5), (Rational(), 0.5)], dynamics=BUSY),
    "word of mouth": lambda: climb(dynamics=replace(BUSY, adaptation_rate=0.3)),
    "cycle": lambda: climb(dynamics=replace(BUSY, cycle=CYCLE)),
    "both, by group": restless_groups,
    "both, with own cost and shares": lambda: replace(
        EVOLVING["own shares"](), cost=support.uphill_cost, dynamics=RESTLESS
    ),
    "both, with own response": lambda: replace(EVOLVING["own response"](), dynamics=RESTLESS),
}


def lattice(scenario, levels=64):
    return lattice_of(scenario.game, np.linspace(scenario.game.low, scenario.game.high, levels + 1))


def planner(scenario, levels=64, objective="profit", burden_weight=0.0):
    return Planner(lattice(scenario, levels), Payoffs.of(scenario.loss, objective, burden_weight))


def follow_people(cohort, chances, edges, count, rng):
    """For each round, one group's people: their true scores, labels, reported levels, costs, and costs to the edge."""
    levels, (low, high), context = len(chances), cohort.context.thresholds, cohort.context
    width, dynamics = (high - low) / levels, cohort.dynamics

    def middle(level):
        return low + (level + 0.5) * width

    def level_of(scores):
        return np.floor((scores - low) / width + 1e-9).astype(int)

    def newcomers(size):
        return np.clip(level_of(context.population.sample(size, rng)[0]), 0, levels - 1)

    true, believed = newcomers(count), np.full(count, -1)
    for now, edge in enumerate(edges):
        believed[rng.random(count) < (dynamics.adaptation_rate or 1)] = edge
        cycle = dynamics.cycle
        swing = cycle.amplitude * np.sin(2 * np.pi * (now / cycle.period + cycle.phase)) if cycle else 0
        today = special.expit(special.logit(chances) + swing)
        scores, reports = middle(true), true.copy()
        supposed = (rng.random(count) < chances[true]).astype(int)
        benefits = rng.choice([one.benefit for one in cohort.classes], count)
        lots, reached = rng.random(count), 0
        for response, share in cohort.responses:
            start, reached = reached, reached + (share(scores, supposed) if callable(share) else share)
            if isinstance(response, Rational | Noisy):
                error = rng.normal(response.margin, response.sigma, count) if isinstance(response, Noisy) else 0
                aims = level_of(middle(believed) + error)
                able = (aims > true) & (context.cost(scores, middle(aims)) <= benefits * (1 + 1e-9))
            else:
                aims, able = true.copy(), True
                for belief in np.unique(believed):
                    own = believed == belief
                    with_labels = replace(context, labels=supposed[own])
                    aims[own] = level_of(response(scores[own], middle(belief), rng, with_labels))
            moves = (lots >= start) & (lots < reached) & able & (aims >= 0) & (aims < levels) & (believed >= 0)
            reports[moves] = aims[moves]
        burdens = (context.cost(scores, middle(edge)) * (true < edge))[rng.random(count) < today[true]]
        true = np.where(rng.random(count) < dynamics.improvement, reports, true)
        labels = rng.random(count) < today[true]
        yield middle(true), labels, reports, context.cost(scores, middle(reports)), burdens

        after = dynamics.after
        change = np.where(reports < edge, after.reject, np.where(labels, after.true_accept, after.false_accept))
        true = np.clip(true + np.rint(change / width).astype(int), 0, levels - 1)
        leaving = rng.random(count) < dynamics.turnover
        true[leaving] = newcomers(int(leaving.sum()))
        # In the model a belief has nothing to do with a level, so people swap beliefs between rounds.
        believed = rng.permutation(believed)
