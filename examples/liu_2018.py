"""Liu, Dean, Rolf, Simchowitz and Hardt, "Delayed Impact of Fair Machine Learning" (ICML 2018).

A repaid loan raises a FICO score and a default lowers it twice as far. A default costs the lender four repayments.
Lending at equal rates then lowers the mean score of the group that it should protect. Equal opportunity does not.

    python examples/liu_2018.py
"""

import matplotlib.pyplot as plt
import numpy as np

import strat_env

groups = strat_env.FicoPopulation(by_group=True).groups
names = [next(name for name in groups if word in name.lower()) for word in ("black", "white")]
thresholds = np.linspace(100.5, 0, 1006)
shares = [groups[name][0] for name in names]
# Each of these has a row for each group, and a column for each ever more lenient threshold.
defaults, repayments = np.array([groups[name][1].mass(thresholds, np.inf) for name in names]).transpose(2, 0, 1)
acceptance, opportunity = defaults + repayments, repayments / repayments[:, -1:]
profit, score_change = repayments - 4 * defaults, repayments - 2 * defaults


def best_with_equal(rates: np.ndarray) -> float:
    """Returns the Black group's acceptance rate under the most profitable thresholds that make these rates equal."""
    common = np.linspace(0, 1, 2001)
    total = sum(share * np.interp(common, rates[group], profit[group]) for group, share in enumerate(shares))
    return np.interp(common[total.argmax()], rates[0], acceptance[0])


rules = {
    "most profitable": (acceptance[0, profit[0].argmax()], "a gain"),
    "equal opportunity": (best_with_equal(opportunity), "a gain"),
    "equal acceptance": (best_with_equal(acceptance), "a loss"),
}
figure, axes = plt.subplots(layout="constrained")
axes.plot(acceptance[0], score_change[0], color="black")
axes.axhline(0, color="grey", linewidth=0.5)
for name, (rate, published) in rules.items():
    change = np.interp(rate, acceptance[0], score_change[0])
    print(f"Change of the Black group's mean score, {name}: published {published}, ours {change:+.3f}")
    axes.plot(rate, change, "o", label=f"{name}, which accepts {rate:.1%}")
axes.set(xlabel="Share accepted", ylabel="Change of the mean score", title="The Black group's outcome curve")
axes.legend()
figure.savefig("liu_2018.png")
