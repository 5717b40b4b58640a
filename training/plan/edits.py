from strat_env.agents.tasks.edits import *  # noqa: F403 (until every caller imports from there)
