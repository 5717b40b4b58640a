"""`strat-env list`."""

from strat_env.agents.catalogue import CATALOGUE, METHODS
from strat_env.envs.presets import ALL_PRESETS
from strat_env.linear.presets import LINEAR_PRESETS
from strat_env.model.registry import COSTS, RESPONSES
from strat_env.training.cli.options import Plugins, print_table
from strat_env.training.plan.plugins import import_plugins
from strat_env.training.plan.suites import SUITES
from strat_env.training.plan.tasks import known_ids
from strat_env.training.rl.trainers import TRAINERS


def list_all(plugin: Plugins = None) -> None:
    """List the environments, learners, responses, costs and suites."""
    import_plugins(plugin)
    described = {name: text for name, (text, _) in (ALL_PRESETS | LINEAR_PRESETS).items()}
    print_table(
        ["Environment", "Population and responses"],
        [[spec.id, described.get(name, "yours")] for name, spec in known_ids().items()],
        (0, 1),
    )
    rows = []
    for name, method in METHODS.items():
        classes = {kind: by_name[name] for kind, by_name in CATALOGUE.items() if name in by_name}
        rows.append([name, method, ", ".join(next(iter(classes.values())).needs), ", ".join(classes)])
    rows += [[name, trainer.method, "training", ", ".join(trainer.kinds(name))] for name, trainer in TRAINERS.items()]
    print()
    print_table(["Learner", "Method", "Needs", "Fits"], rows, range(4))
    print(
        f"\nResponses: {', '.join(RESPONSES.entries)}; for linear rules also shift\nCosts: {', '.join(COSTS.entries)}"
    )
    print(f"Suites of the benchmark: {', '.join(SUITES)}")
