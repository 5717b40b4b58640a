"""How a learner gets the labelled sample of the base population that its first decision takes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from strat_env import checks
from strat_env.agents.protocol import LINEAR, BuiltIn, Knowledge
from strat_env.arrays import Array, ratio
from strat_env.linear.logistic import fit_logistic, logistic_loss
from strat_env.linear.rules import UNLABELLED
from strat_env.model.loss import Loss

Sample = dict[str, Array]


def equally_likely(sample: Sample, rng: np.random.Generator) -> tuple[Array, Array]:
    """Returns a sample's features and labels. Rows that are listed with weights are resampled by those."""
    features, labels = np.asarray(sample["features"], float), np.asarray(sample["labels"])
    if "weights" not in sample:
        return features, labels
    rows = rng.choice(len(labels), len(labels), p=sample["weights"] / np.sum(sample["weights"]))
    return features[rows], labels[rows]


class StartsFromLabels(BuiltIn):
    """Where the rejected show no label, this learner accepts everyone for a round, so that nobody needs to move."""

    def reset(self, rules: Any, knowledge: Knowledge, rng: np.random.Generator) -> None:
        super().reset(rules, knowledge, rng)
        self._lacks_labels = rules.labels == "accepted"

    def act(self, observation: Any) -> Any:
        if self._lacks_labels:
            self._decision = self._accepting_everyone()
            return self._decision
        super().act(observation)
        return self._choose()

    def update(self, observation: Any, reward: float) -> None:
        if self._lacks_labels:
            self._first_labelled = observation.copy()
            self._decision, self._lacks_labels = self._start(observation), False
        else:
            self._learn(observation, reward)

    def _accepting_everyone(self) -> Any:
        return self._rules.range[0]

    def _choose(self) -> Any:
        """Returns what to deploy. A learner that explores departs from its decision here."""
        return self._decision

    def _learn(self, observation: Any, reward: float) -> None:
        """Learns from what came of that choice."""

    def _imputed_shares(self, observation: Array) -> Array:
        """Returns the shares by label and cell, with the unlabelled in the lowest cell.

        They get the labels that the accepted are short of, compared with the round in which everyone was accepted.
        """
        seen = self._rules.view(observation)
        shares: Array = seen.shares.copy()
        if self._rules.labels == "accepted":
            short = np.maximum(self._rules.view(self._first_labelled).shares.sum(axis=1) - shares.sum(axis=1), 0)
            # Their number is known, and without it sampling noise would pass for rejections.
            shares[:, 0] = seen.unlabelled.sum() * ratio(short, short.sum())
        return shares


@dataclass(frozen=True)
class Regression:
    """The settings of a logistic regression on the rows of a sample that show a label.

    Attributes:
        penalty: Half of it times the squared weights is added to the mean logistic loss. By default it is 1 / rows,
            a standard normal prior on each weight, which fades as the sample grows.
        start: The first rule, in place of a fit to the first sample: weights and an intercept on the standardised
            features.
    """

    penalty: float | None = None
    start: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.penalty is not None:
            checks.number("penalty", self.penalty, above=0)
        if self.start is not None:
            if np.ndim(self.start) != 1:
                raise ValueError(f"start must be a rule, such as env.unwrapped.rule_of(model), not {self.start!r}")
            object.__setattr__(self, "start", tuple(checks.number("a number in start", part) for part in self.start))

    def fit(self, sample: Sample, loss: Loss) -> Array:
        return fit_logistic(*self.terms(sample, loss))

    def gradient(self, rule: Array, sample: Sample, loss: Loss) -> Array:
        return logistic_loss(rule, *self.terms(sample, loss))[1]

    def terms(self, sample: Sample, loss: Loss) -> tuple[Array, Array, Loss, float, Array | float]:
        """Returns the features, the labels, the loss, the penalty and the rows' weights."""
        shown = np.asarray(sample["labels"]) != UNLABELLED
        rows = sample if shown.all() else {name: part[shown] for name, part in sample.items()}
        return rows["features"], rows["labels"], loss, self.penalty or 1 / len(rows["labels"]), rows.get("weights", 1.0)


class LinearLearner(StartsFromLabels):
    """A learner of a linear rule, which sees samples of rows and starts from a logistic regression on the first."""

    fits = (LINEAR,)
    observation = "sample"
    Settings: ClassVar[Any] = Regression

    def refusal(self, rules: Any) -> str | None:
        start = self.settings.start
        if start is not None and len(start) != rules.features + 1:
            return f"its start has {len(start)} numbers, and a rule here has {rules.features} weights and an intercept"
        return None

    def reset(self, rules: Any, knowledge: Knowledge, rng: np.random.Generator) -> None:
        super().reset(rules, knowledge, rng)
        self._lacks_labels = self._lacks_labels and self.settings.start is None

    def update(self, observation: Sample, reward: float) -> None:
        # Where labels are hidden, a first fit to one label could reject everyone, and so never see another.
        if not self._lacks_labels or self._can_learn_from(observation):
            super().update(observation, reward)

    def _start(self, observation: Sample) -> Array:
        start = self.settings.start
        return np.array(self.settings.fit(observation, self._rules.loss) if start is None else start)

    def _accepting_everyone(self) -> Array:
        return np.append(np.zeros(self._rules.features), 1.0)

    def _can_learn_from(self, sample: Sample) -> bool:
        """Says whether a fit is safe: one to the accepted alone needs both labels."""
        return self._rules.labels == "all" or all(label in sample["labels"] for label in (0, 1))
