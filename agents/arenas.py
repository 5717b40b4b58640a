"""Until every caller imports from strat_env.agents.tasks."""

from strat_env.agents.tasks import Refused, misfit, name_of  # noqa: F401
from strat_env.agents.tasks import Task as Arena  # noqa: F401


def require_learner(learner, task):
    task.require_learner(learner)
