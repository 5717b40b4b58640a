"""Learners: each turns observations into thresholds or linear rules. See docs/learners.md."""

from strat_env.agents.catalogue import make_learner
from strat_env.agents.contract import check_learner
from strat_env.agents.loop import Episode, run_episode
from strat_env.agents.policies import LearnerPolicy, from_policy
from strat_env.agents.protocol import Knowledge, Learner, LinearBriefing, Rules
from strat_env.agents.tasks import Task as Arena

__all__ = [
    "Arena",
    "Episode",
    "Knowledge",
    "Learner",
    "LearnerPolicy",
    "LinearBriefing",
    "Rules",
    "check_learner",
    "from_policy",
    "make_learner",
    "run_episode",
]
