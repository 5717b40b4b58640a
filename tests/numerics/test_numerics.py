import numpy as np
import pytest
from scipy import stats

from strat_env.numerics.normal import joint_cdf
from strat_env.numerics.piecewise import PiecewiseCubic
from strat_env.numerics.quadrature import integrate
from strat_env.numerics.search import boundary, lowest_minimum


@pytest.mark.parametrize(("h", "k", "rho"), [(0.3, -1.2, 0.6), (0, 0, -0.5), (0, 1, 0.9), (-2, -1, -0.99)])
def test_the_bivariate_normal_agrees_with_scipy(h, k, rho):
    expected = stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf([h, k])
    assert joint_cdf(*np.array([h, k, rho], dtype=float)) == pytest.approx(expected, abs=1e-5)


def test_each_integral_has_its_own_interval_and_cut():
    kinks = np.array([0.3, 1.0, 0.0])
    found = integrate(
        lambda x, i: np.abs(x - kinks[i]), np.array([0.0, 0, 1]), np.array([1.0, 3, 0]), np.empty(0), kinks[:, None]
    )
    assert found == pytest.approx([0.29, 2.5, 0], abs=1e-14)


def test_a_table_finds_a_kink_that_it_was_not_told_of():
    fitted = PiecewiseCubic.fit(lambda x: np.abs(np.sin(x - 0.123))[:, None], np.array([-1.0, 1.0]), 1e-8)
    points = np.linspace(-1, 1, 5001)
    assert fitted(points)[:, 0] == pytest.approx(np.abs(np.sin(points - 0.123)), abs=1e-7)


def test_of_two_equal_minima_the_lower_is_taken():
    assert lowest_minimum(lambda x: (x**2 - 1) ** 2, np.linspace(-2, 2.1, 30), 1e-8)[0] == pytest.approx(-1, abs=1e-5)


def test_a_boundary_is_found_from_the_side_where_the_condition_holds():
    (found,) = boundary(lambda x: x**2 <= 2, np.array([0.0]), np.array([2.0]))
    assert 2**0.5 - 1e-7 < found <= 2**0.5
