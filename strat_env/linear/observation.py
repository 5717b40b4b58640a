"""What a learner of a linear rule sees: a summary of the round's sample, or its agents."""

import numpy as np
from gymnasium import spaces

from strat_env.arrays import Array
from strat_env.envs.settings import EpisodeSettings
from strat_env.linear.rules import UNLABELLED
from strat_env.model.loss import Loss
from strat_env.numerics.compiled import compiled, directly

# The columns of a round's tallies: the share of the sample, that share again if it is rejected, and the reports' sums.
SHARE, REJECTED_SHARE, REPORTS = range(3)
# Bounds of the spaces, in standard deviations and for the logistic loss, since Gymnasium's checker wants finite ones.
_LARGEST_MEAN, _LARGEST_REPORT, _LARGEST_LOSS = 100.0, 1e30, 100.0
# In an exact summary, the mean of fewer agents than this would be mostly the error of the integrals.
_NOBODY = 1e-8


def summary_space(features: int, loss: Loss, settings: EpisodeSettings) -> spaces.Box:
    """Returns the space of the summary, whose layout docs/linear.md gives."""
    worst = _LARGEST_LOSS if settings.objective == "logistic" else max(loss.false_accept, loss.false_reject, 1)
    share, mean = [(0.0, 1.0)], [(-_LARGEST_MEAN, _LARGEST_MEAN)] * features
    unlabelled = share + mean if settings.labels == "accepted" else []
    action, cost = [(-1.0, 1.0)] * (features + 1), [(-worst if settings.objective == "profit" else 0.0, worst)]
    low, high = np.array(4 * share + 2 * mean + unlabelled + action + cost + share, np.float32).T
    return spaces.Box(low.copy(), high.copy(), dtype=np.float32)


def sample_space(agents: int, features: int, hides_labels: bool, has_weights: bool) -> spaces.Dict:
    """Returns the space of so many agents' reports and labels."""
    parts: dict[str, spaces.Space[Array]] = {
        "features": spaces.Box(-_LARGEST_REPORT, _LARGEST_REPORT, (agents, features), np.float64),
        "labels": spaces.Box(UNLABELLED, 1, (agents,), np.int8) if hides_labels else spaces.MultiBinary(agents),
    }
    return spaces.Dict(parts | ({"weights": spaces.Box(0, 1, (agents,), np.float64)} if has_weights else {}))


@directly
@compiled
def summarise(shown: Array, features: int, low: Array, high: Array, summaries: Array) -> None:
    """Turns what the readout shows of each environment, which are sums by label, into shares and means."""
    columns, tail = REPORTS + features, features + 3
    for row in range(len(shown)):
        summary = summaries[row]
        for label in range((shown.shape[1] - tail) // columns):  # a third is for those whose label is hidden
            sums, first = shown[row, label * columns :], 4 + label * features + label // 2
            share = sums[SHARE] if sums[SHARE] >= _NOBODY else 0.0
            summary[label if label < 2 else first - 1] = share
            if label < 2:
                summary[2 + label] = sums[REJECTED_SHARE]
            for feature in range(features):
                summary[first + feature] = sums[REPORTS + feature] / share if share > 0 else 0.0
        for at in range(-tail, 0):
            summary[at] = shown[row, at]
        for at in range(len(summary)):
            summary[at] = min(max(summary[at], low[at]), high[at])
