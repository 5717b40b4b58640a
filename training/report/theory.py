"""The figures that show the theory's results. docs/ideas.md and docs/long-run.md explain them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from strat_env import Loss, Noisy, NonStrategic, ObservationView, Rational, Scenario, solve
from strat_env.agents import make_learner, run_episode
from strat_env.envs.canvas import LABEL_COLOURS
from strat_env.envs.presets import THRESHOLD_PRESETS
from strat_env.model.dynamics import After
from strat_env.planning.optimum import optimum
from strat_env.theory.delayed_impact import acceptance_by_rule, fico_curves
from strat_env.training.plan.seeds import episode_seeds
from strat_env.training.progress import progress_bar
from strat_env.training.report import style
from strat_env.training.store import outputs


def _gaussian(*responses: Any) -> Scenario:
    return replace(Scenario.from_dict(THRESHOLD_PRESETS["Rational-v0"][1]["scenario"]), responses=responses)


def _mixed(non_strategic: float) -> Scenario:
    return _gaussian((Rational(), 1 - non_strategic), (NonStrategic(), non_strategic))


def _exact_env(scenario: Scenario, **keywords: Any) -> Any:
    return gym.make("StratEnv/Rational-v0", scenario=scenario, sample_size=None, **keywords)


def _path(scenario: Scenario, learner: str, **keywords: Any) -> Any:
    return run_episode(_exact_env(scenario, **keywords), make_learner(learner), seed=0).steps["threshold"]


def _responses(figure: Any) -> None:
    cases = {
        "non-strategic": _gaussian(NonStrategic()),
        "rational": _gaussian(Rational()),
        "60% rational": _mixed(0.4),
    }
    cases["noisy, σ = 0.3"] = _gaussian(Noisy(0.3))
    for axes, (name, scenario) in zip(figure.subplots(1, 4, sharey=True), cases.items(), strict=True):
        env = _exact_env(scenario, bins=128)
        base, _ = env.reset(seed=0)
        reported = env.step(env.unwrapped.action_for(1.0))[0]
        edges = np.linspace(*scenario.thresholds, 129)
        before, after = (ObservationView.of(seen).shares[:, 1:-1] / (edges[1] - edges[0]) for seen in (base, reported))
        for label, colour in enumerate(LABEL_COLOURS):
            axes.stairs(after[label], edges, fill=True, alpha=0.5, color=colour, label=f"label {label}, reported")
            axes.stairs(before[label], edges, color=colour, linewidth=0.8, label=f"label {label}, base")
        axes.axvline(1.0, color=style.BLACK, linewidth=0.8, linestyle="--", label="threshold")
        if after.max() > 2:
            axes.text(
                1.1,
                1.1,
                f"atom: {np.maximum(after - before, 0).sum() * (edges[1] - edges[0]):.0%}\nof agents",
            )
        axes.set(title=name, xlabel="score", xlim=(-1, 2.3), ylim=(0, 1.3))
    figure.axes[0].set_ylabel("density")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)


def _sawtooth(figure: Any) -> None:
    paths, peaks = figure.subplots(1, 2)
    for at, share in enumerate((0.0, 0.4, 0.8)):
        look = style.line(at) | {"marker": ""}
        paths.plot(
            np.arange(1, 101),
            _path(_mixed(share), "rrm", bins=256),
            label=f"{share:.0%} non-strategic",
            **look,
        )
    paths.set(xlabel="round", ylabel="threshold", title="Retraining, with exact shares and 256 bins")
    figure.legend(loc="outside lower center", ncols=3)
    shares = np.linspace(0.02, 0.98, 25)
    cycles = [solve(_mixed(share)).retraining_cycle for share in shares.tolist()]
    peaks.plot(shares, [cycle[1] if cycle else np.nan for cycle in cycles], color=style.BLACK)
    rational = solve(_mixed(0.0))
    for level, name in (
        (rational.naive_threshold, "naive threshold"),
        (rational.retraining_limit, "lowest stable point if all are rational"),
    ):
        peaks.axhline(level, color=style.GREY, linestyle=":")
        peaks.annotate(name, (0.3, level), (0, 3), textcoords="offset points", color=style.GREY)
    peaks.set(
        xlabel="non-strategic share",
        ylabel="peak of the cycle",
        title="The sawtooth's peak, from the solver",
        ylim=(0.46, 1.05),
    )


def _settling(figure: Any) -> None:
    for axes, learner in zip(figure.subplots(1, 2, sharey=True), ("rrm", "gradient"), strict=True):
        for at, sigma in enumerate((0.1, 0.3, 0.6)):
            scenario, look = _gaussian((Noisy(sigma), 0.8), (NonStrategic(), 0.2)), style.line(at)
            path = _path(scenario, learner, bins=512, horizon=25)
            axes.plot(np.arange(1, 26), path, label=f"σ = {sigma}", **look)
            for point, _ in solve(scenario).stable or []:
                axes.axhline(point, color=look["color"], linewidth=0.6)
        axes.set(xlabel="round", title=f"{learner}, 80% noisy; thin lines are the stable points")
    figure.axes[0].set_ylabel("threshold")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _noise(figure: Any) -> None:
    sigmas = np.linspace(0.02, 1.5, 60)
    rational = solve(_gaussian(Rational()))
    thresholds = np.array([optimum(_gaussian(Noisy(sigma)).game)[0] for sigma in sigmas.tolist()])
    panels = (
        ("optimal threshold", thresholds, rational.optimal_threshold, rational.naive_threshold),
        (
            "burden at the optimum",
            _gaussian(Rational()).burden(thresholds),
            rational.optimal_burden,
            rational.naive_burden,
        ),
    )
    for axes, (name, noisy, if_rational, if_still) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.plot(sigmas, noisy, color=style.BLUE, label="noisy")
        axes.axhline(if_rational, color=style.ORANGE, linestyle="--", label="rational")
        axes.axhline(if_still, color=style.GREY, linestyle=":", label="non-strategic")
        axes.set(xlabel="σ (the reach is 1)", ylabel=name)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _oracle(figure: Any) -> None:
    epsilons, seeds = (0.16, 0.08, 0.04, 0.02, 0.01), episode_seeds(0, 20)
    env = gym.make("StratEnv/Mixed-v0", horizon=1)
    axes = figure.subplots()
    for at, name in enumerate(("oracle", "oracle-adaptive")):
        runs = [[run_episode(env, make_learner(name, epsilon=epsilon), seed) for seed in seeds] for epsilon in epsilons]
        queries = [np.mean([run.oracle_queries for run in row]) for row in runs]
        errors = [np.quantile([run.final_regret for run in row], 0.9) for row in runs]
        axes.plot(queries, errors, label=f"{name}: 90th percentile of regret", **style.line(at))
        axes.plot(
            queries,
            epsilons,
            label=f"{name}: the ε it was given",
            **style.line(at) | {"linestyle": ":", "markerfacecolor": "white"},
        )
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="oracle queries",
        ylabel="regret",
        title="Mixed-v0, 20 seeds at each ε",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}")
    figure.legend(loc="outside lower center", ncols=2)


def _delayed_impact(figure: Any) -> None:
    every = fico_curves(After(true_accept=1, false_accept=-2), Loss(false_accept=4))
    curves = {name: every[name] for name in ("Black", "Non-Hispanic white")}
    rules = acceptance_by_rule(list(curves.values()))
    for group, (axes, (name, curve)) in enumerate(zip(figure.subplots(1, 2, sharey=True), curves.items(), strict=True)):
        axes.axhline(0, color=style.GREY, linewidth=0.6)
        axes.plot(curve.acceptance, curve.score_change, color=style.BLACK, label="outcome curve")
        if (harm := curve.harm_begins) is not None:
            axes.axvspan(harm, 1, color=style.ORANGE, alpha=0.1, linewidth=0, label="the mean score falls")
        for at, (rule, rates) in enumerate(rules.items()):
            point, look = (rates[group], curve.change_at(rates[group])), style.line(at)
            axes.plot(*point, label=rule, **look | {"linestyle": "", "markersize": 6})
            offset = (0, -14 - 11 * at) if group else (14, 6)
            axes.annotate(
                f"{point[0]:.1%}", point, offset, textcoords="offset points", ha="center", color=look["color"]
            )
        axes.set(title=f"{name}: FICO scores, nobody gaming", xlabel="share of the group accepted", xlim=(0, 1))
        axes.xaxis.set_major_formatter("{x:.0%}")
    figure.axes[0].set_ylabel("change of the group's mean score")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)


FIGURES: dict[str, Callable[[Any], None]] = {
    "responses": _responses,
    "sawtooth": _sawtooth,
    "settling": _settling,
    "noise": _noise,
    "oracle": _oracle,
    "delayed-impact": _delayed_impact,
}


def draw_figures(folder: Path, file_format: str = "png", progress: bool = False) -> list[Path]:
    paths = []
    with outputs.OutputFolder(folder) as out, progress_bar("Drawing figures", len(FIGURES), progress) as advance:
        for name, draw in FIGURES.items():
            with style.new_figure(8, 3.4) as figure:
                draw(figure)
                paths.append(out.add(f"{name}.{file_format}", style.rendered(figure, file_format)))
            advance(1)
    return paths
