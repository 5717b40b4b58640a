"""Agent by agent: how a sample answers the rules, and its tallies."""

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED, SAMPLED, Round
from strat_env.linear.moves import OVERSHOOT, Deployed, fill, inner, write_scores
from strat_env.linear.observation import REJECTED_SHARE, REPORTS, SHARE
from strat_env.linear.population import Agents, logistic_loss_of
from strat_env.model.responses.aim import aim_offset
from strat_env.numerics.compiled import compiled, compiled_sum, directly
from strat_env.numerics.streams import random_bits
from strat_env.numerics.variates import fill_normal, fill_uniform


@directly
@compiled
def respond(deployed: Deployed, shares: Array, stream: Array, agents: Agents) -> None:
    """Lets the agents move, and scores their reports. Groups that the rows do not name are drawn by their `shares`."""
    moves, choices, scores, indices = deployed.moves.reshape(-1), agents.choices, agents.scores, agents.indices
    errors, lengths = agents.scratch[0], agents.scratch[1]
    if shares[0] < 1:
        _choose_groups(shares, stream, agents)
    _choose_moves(deployed, stream, agents)
    write_scores(agents.features, 0, deployed.rule, scores)
    answered_scores = scores
    if len(deployed.past) > 1:
        _write_answered_scores(deployed, agents, lengths)
        answered_scores = lengths
    is_noisy = False
    for place in range(len(moves)):
        is_noisy |= moves[place]["sigma"] > 0
    if is_noisy:
        fill_normal(stream, errors)
    for agent in range(len(choices)):
        move = moves[np.uint64(choices[agent])]
        aim = move["per_score"] * answered_scores[agent] + aim_offset(errors[agent], move["sigma"], move["offset"])
        lengths[agent] = length = (aim + OVERSHOOT) * ((aim > 0) & (aim <= move["top"]))
        scores[agent] += move["gain"] * length
        indices[agent] += move["effect"] * length
    directions = deployed.directions.reshape(len(moves), -1)
    for feature in range(len(agents.features)):
        reports, along, is_mutable = agents.features[feature], directions[:, feature], False
        for place in range(len(moves)):
            is_mutable |= along[place] != 0
        if is_mutable:
            for agent in range(len(choices)):
                reports[agent] += lengths[agent] * along[np.uint64(choices[agent])]


@compiled
def _choose_groups(shares: Array, stream: Array, agents: Agents) -> None:
    """Draws from a side stream, so that naming groups changes no sample."""
    lots, groups, counter = agents.scratch[0], agents.groups, stream[0]
    stream[0] = random_bits(~counter)
    fill_uniform(stream, lots)
    stream[0], end = counter, 0.0
    for group in range(len(shares) - 1):
        end += shares[group]
        for agent in range(len(lots)):
            groups[agent] += lots[agent] >= end


@compiled
def _choose_moves(deployed: Deployed, stream: Array, agents: Agents) -> None:
    lots, groups, choices, columns = agents.scratch[0], agents.groups, agents.choices, deployed.moves.shape[1]
    for agent in range(len(lots)):
        choices[agent] = groups[agent] * columns
    has_choice = False
    for group in range(len(deployed.moves)):
        has_choice |= deployed.moves[group, 0]["share"] < 1
    if not has_choice:
        return
    fill_uniform(stream, lots)
    for group in range(len(deployed.moves)):
        end = 0.0
        for column in range(columns - 1):
            end += deployed.moves[group, column]["share"]
            for agent in range(len(lots)):
                choices[agent] += (groups[agent] == group) & (lots[agent] >= end)


@compiled
def _write_answered_scores(deployed: Deployed, agents: Agents, scores: Array) -> None:
    """Writes each agent's true score under the rule that it last answered."""
    moves = deployed.moves.reshape(-1)
    for agent in range(len(scores)):
        rule = deployed.past[moves[agents.choices[agent]]["slot"]]
        scores[agent] = rule[-1] + inner(agents.features[:, agent], rule)


@directly
@compiled
def tally(row: int, agents: Agents, is_logistic: bool, played: Round) -> None:
    """Writes one environment's tallies and, if it is wanted, its sample's logistic loss."""
    tallies, ones = played.tallies[row, 0], agents.scratch[0]
    fill(ones, 1.0)
    _sum_by_cell(agents, ones, tallies, SHARE)
    for feature in range(tallies.shape[-1] - REPORTS):
        _sum_by_cell(agents, agents.features[feature], tallies, REPORTS + feature)
    for label in range(2):
        played.decided[row, ACCEPTED, label] = tallies[ACCEPTED, label, SHARE]
        played.decided[row, REJECTED, label] = tallies[REJECTED, label, SHARE]
        tallies[REJECTED, label, REJECTED_SHARE] = tallies[REJECTED, label, SHARE]
    if is_logistic:
        loss = 0.0
        for agent in range(len(agents.scores)):
            outcome = 1.0 if agents.indices[agent] >= 0 else 0.0
            loss += agents.masses[agent] * logistic_loss_of(agents.scores[agent], outcome)
        played.logistic_losses[row, SAMPLED] = loss


@compiled_sum
def _sum_by_cell(agents: Agents, values: Array, tallies: Array, column: int) -> None:
    scores, indices, masses = agents.scores, agents.indices, agents.masses
    wrongly_rejected = rightly_rejected = wrongly_accepted = rightly_accepted = 0.0
    for agent in range(len(scores)):
        value, is_accepted, is_positive = masses[agent] * values[agent], scores[agent] >= 0, indices[agent] >= 0
        accepted, rejected = value if is_accepted else 0.0, 0.0 if is_accepted else value
        rightly_rejected += 0.0 if is_positive else rejected
        wrongly_rejected += rejected if is_positive else 0.0
        wrongly_accepted += 0.0 if is_positive else accepted
        rightly_accepted += accepted if is_positive else 0.0
    tallies[REJECTED, 0, column], tallies[REJECTED, 1, column] = rightly_rejected, wrongly_rejected
    tallies[ACCEPTED, 0, column], tallies[ACCEPTED, 1, column] = wrongly_accepted, rightly_accepted
