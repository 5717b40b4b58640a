"""Tasks: all that learners and experiments know of an environment. Each kind of decision has one subclass."""

from strat_env.agents.tasks.linear import LinearTask
from strat_env.agents.tasks.task import Backdrop, Refused, Task, misfit, name_of, task_class_for, task_for
from strat_env.agents.tasks.threshold import ThresholdTask

__all__ = [
    "Backdrop",
    "LinearTask",
    "Refused",
    "Task",
    "ThresholdTask",
    "misfit",
    "name_of",
    "task_class_for",
    "task_for",
]
