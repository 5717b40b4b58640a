import numpy as np
import pytest
from release.episodes import CASES, PINNED, play


@pytest.mark.parametrize(("name", "way"), CASES)
def test_an_id_keeps_its_released_law_and_the_worlds_that_a_seed_draws(name, way):
    played = play(name, way)
    with np.load(PINNED) as pinned:
        released = {key.split(":")[2]: pinned[key] for key in pinned if key.startswith(f"{name}:{way}:")}
    assert "risk" in released
    for key, values in released.items():
        tolerance = 1e-5 if way == "lagged" else 2e-7
        np.testing.assert_allclose(played[key], values, rtol=0, atol=tolerance, err_msg=key)
