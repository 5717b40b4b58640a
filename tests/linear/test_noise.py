import numpy as np
import pytest
from scipy import integrate

from strat_env.linear.problem import LinearProblem
from strat_env.numerics.normal import density


@pytest.mark.parametrize(("sigma", "exponent"), [(0.3, 1), (0.3, 0.2), (1e-4, 0.5), (5, 2), (0.05, 3)])
def test_the_tabulated_figures_of_noisy_agents_are_the_integrals(sigma, exponent):
    scores = np.array([-0.7002, -0.6999, -0.3, -0.01, -1e-4, -1e-7, 0, 1e-5, 0.2, 1.5, -2])
    about = {"cost": {"reach": 0.7 / scores.std(), "exponent": exponent}}
    about["responses"] = [{"type": "noisy", "sigma": sigma / scores.std()}]
    problem = LinearProblem(scores, np.arange(len(scores)) % 2, **about)
    found = problem.figures(np.array([1, scores.mean() / scores.std()]))

    def paid(score, top):
        low, high = max(-score - 8 * sigma, 0), min(-score + 8 * sigma, top)
        if high <= low:
            return 0
        return integrate.quad(lambda m: (m / 0.7) ** exponent * density((m + score) / sigma) / sigma, low, high)[0]

    assert found["spent"] == pytest.approx(np.mean([paid(score, 0.7) for score in scores]), abs=1e-6)
    assert found["wasted"] == pytest.approx(np.mean([paid(score, min(-score, 0.7)) for score in scores]), abs=1e-6)
