"""Agent by agent: how a sample answers the rules, and its tallies."""

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED, SAMPLED, Round
from strat_env.linear.moves import OVERSHOOT, Deployed, fill, write_scores
from strat_env.linear.observation import REJECTED_SHARE, REPORTS, SHARE
from strat_env.linear.population import Agents, logistic_loss_of
from strat_env.model.responses.aim import aim_offset
from strat_env.numerics.compiled import compiled, compiled_sum, directly
from strat_env.numerics.variates import fill_normal, fill_uniform


@directly
@compiled
def respond(deployed: Deployed, shares: Array, stream: Array, agents: Agents) -> None:
    """Lets the agents make their moves. Groups that the rows do not name are drawn by their `shares`."""
    moves, choices = deployed.moves.reshape(-1), agents.choices
    errors, lengths = agents.scratch[0], agents.scratch[1]
    _choose_moves(deployed, shares, stream, agents)
    _write_answered_scores(deployed, agents)
    is_noisy = False
    for move in range(len(moves)):
        is_noisy |= moves[move]["sigma"] > 0
    if is_noisy:
        fill_normal(stream, errors)
    for agent in range(len(choices)):
        move = moves[np.uint64(choices[agent])]
        length = move["per_score"] * agents.scores[agent] + aim_offset(errors[agent], move["sigma"], move["offset"])
        lengths[agent] = (length + OVERSHOOT) * ((length > 0) & (length <= move["top"]))
        agents.indices[agent] += move["effect"] * lengths[agent]
    directions = deployed.directions.reshape(len(moves), -1)
    for feature in range(len(agents.features)):
        reports, along, is_mutable = agents.features[feature], directions[:, feature], False
        for move in range(len(moves)):
            is_mutable |= along[move] != 0
        if is_mutable:
            for agent in range(len(choices)):
                reports[agent] += lengths[agent] * along[np.uint64(choices[agent])]


@compiled
def _choose_moves(deployed: Deployed, shares: Array, stream: Array, agents: Agents) -> None:
    """Draws each agent's group, and then its move among the group's. So naming groups changes no sample."""
    lots, groups, choices, columns = agents.scratch[0], agents.groups, agents.choices, deployed.moves.shape[1]
    fill_uniform(stream, lots)
    end = 0.0
    for group in range(len(shares) - 1):
        end += shares[group]
        for agent in range(len(lots)):
            groups[agent] += lots[agent] >= end
    fill_uniform(stream, lots)
    for agent in range(len(lots)):
        choices[agent] = groups[agent] * columns
    for group in range(len(shares)):
        end = 0.0
        for column in range(columns - 1):
            end += deployed.moves[group, column]["share"]
            for agent in range(len(lots)):
                choices[agent] += (groups[agent] == group) & (lots[agent] >= end)


@compiled
def _write_answered_scores(deployed: Deployed, agents: Agents) -> None:
    if len(deployed.past) == 1:
        write_scores(agents.features, 0, deployed.rule, agents.scores)
        return
    moves = deployed.moves.reshape(-1)
    for agent in range(len(agents.scores)):
        rule = deployed.past[moves[agents.choices[agent]]["slot"]]
        score = rule[-1]
        for feature in range(len(agents.features)):
            score += rule[feature] * agents.features[feature, agent]
        agents.scores[agent] = score


@directly
@compiled
def tally(row: int, rule: Array, agents: Agents, is_logistic: bool, played: Round) -> None:
    """Scores the reports, and writes one environment's tallies and, if it is wanted, its sample's logistic loss."""
    tallies, ones = played.tallies[row, 0], agents.scratch[0]
    write_scores(agents.features, 0, rule, agents.scores)
    fill(ones, 1.0)
    _sum_by_cell(agents, ones, tallies, SHARE)
    for feature in range(tallies.shape[-1] - REPORTS):
        _sum_by_cell(agents, agents.features[feature], tallies, REPORTS + feature)
    for label in range(2):
        played.decided[row, ACCEPTED, label] = tallies[ACCEPTED, label, SHARE]
        played.decided[row, REJECTED, label] = tallies[REJECTED, label, REJECTED_SHARE] = tallies[
            REJECTED, label, SHARE
        ]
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
