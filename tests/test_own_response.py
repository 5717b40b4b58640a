"""A user's response, registered in one file, runs in every kind of world."""

import json

import pandas as pd
import pytest

PLUGIN = """
import numpy as np
import strat_env


@strat_env.register_response("copy_of_rational")
def copy_of_rational(features, threshold, rng, context):
    return np.where((features < threshold) & (features >= context.lowest(threshold)), threshold, features)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("env", "key"), [("Mixed-v0", "scenario"), ("Climb-v0", "scenario"), ("Linear-v0", "")])
def test_a_copy_of_the_rational_response_gives_the_rational_risk(env, key, cli, tmp_path):
    (tmp_path / "copycat.py").write_text(PLUGIN)
    risks = []
    for response in ("rational", "copy_of_rational", "non_strategic"):
        responses = f"responses=[{{type={json.dumps(response)}}}]"
        flags = ["--plugin", "copycat", "--env", env, "--learners", "naive", "--seeds", 2, "--quiet", "--out", response]
        status, _, errors = cli(
            "compare",
            *flags,
            "--set",
            responses,
            "--set",
            "horizon=3",
            "--set",
            "bins=16" if key else "sample_size=1000",
        )
        assert status == 0, errors
        risks.append(pd.read_csv(tmp_path / response / "steps.csv").risk.mean())
    built_in, own, unmoved = risks
    assert own == pytest.approx(built_in, abs=2e-3)
    assert abs(own - unmoved) > 0.01
