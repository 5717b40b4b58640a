import pytest
from support import KINDS

from strat_env import Scenario
from strat_env.model.dynamics import Dynamics
from strat_env.model.scenario_files import scenario_text

TEXT = """# Größe
thresholds = [-1, 3.0]

[population]
negative = { distribution = "norm", loc = 0.0, scale = 0.5 }
positive = { distribution = "gamma", a = 3, scale = 0.5 }

[[responses]]
type = "noisy"
sigma = 0.3
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    return Scenario.from_file(tmp_path / "s.toml")


@pytest.mark.parametrize("kind", ["all three", "skewed", "fico", "groups"])
def test_plain_data_gives_the_scenario_back(kind):
    scenario = KINDS[kind]()
    assert Scenario.from_dict(scenario.to_dict()) == scenario


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_encodings_and_line_endings_make_no_difference(tmp_path, encoding, ending):
    assert read(tmp_path, TEXT.replace("\n", ending), encoding) == read(tmp_path, TEXT)


def test_a_table_is_found_beside_the_file_and_a_group_of_it_can_have_its_own_cost(tmp_path):
    (tmp_path / "t.csv").write_text("s,y,g\n0,0,a\n1,1,a\n0,0,b\n1,1,b\n")
    text = """thresholds = [0, 3]
population = { file = "t.csv", score = "s", label = "y", group = "g" }
responses = [{ type = "rational" }]
groups = [{ name = "b", cost = { scale = 4 } }]"""
    outcome = read(tmp_path, text).outcome(1.5)
    assert (outcome["burden/a"], outcome["burden/b"], outcome["risk/a"], outcome["risk/b"]) == (0.5, 2, 0, 0.5)


def test_a_groups_name_is_the_tables_however_its_accents_are_composed(tmp_path):
    (tmp_path / "t.csv").write_text("s,y,g\n0,0,é\n1,1,é\n", encoding="utf-8")
    text = """thresholds = [0, 3]
population = { file = "t.csv", score = "s", label = "y", group = "g" }
groups = [{ name = "e\u0301", responses = [{ type = "rational" }] }]"""
    assert read(tmp_path, text).game.group_names == ("é",)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("thresholds", "treshold", "Did you mean 'thresholds'"),
        ("sigma", "sgima", "Did you mean 'sigma'"),
        ('"noisy"', '"os.system"', "unknown response type"),
        ('"norm"', '"describe"', "unknown continuous scipy.stats distribution"),
        ("a = 3, ", "", "needs the argument 'a'"),
        ("0.3", '"0.3"', "sigma must be a finite number"),
        ("0.3", "0,3", "not valid TOML.*line 10"),
        ("3.0]", "nan]", r"thresholds\[1\]"),
        ("[population]", "[population]\ngroup = 5", "population.group: this must be text or a list, not 5$"),
        ("[population]", "[population]\nreal = [1, []]", r"population.real\[1\]: this must be text or a number, not"),
        ("[population]", "[population]\npositive_label = []", "positive_label: this must be text or true or false"),
        ("# Größe", "version = 2", "upgrade strat-env"),
        ("# Größe", 'version = "1"', "must be a whole number"),
    ],
)
def test_a_mistake_is_named_with_the_file(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"s.toml.*{message}"):
        read(tmp_path, TEXT.replace(old, new))


def test_python_objects_without_a_name_are_not_plain_data():
    with pytest.raises(ValueError, match="register it"):
        KINDS["own cost"]().to_dict()


WITH_A_FUTURE = (
    TEXT.replace("# Größe", "benefit = 2\nbenefit_spread = 0.25")
    + """margin = 0.1

[cost]
reach = 0.5
exponent = 2

[dynamics]
improvement = 0.5
after = { false_accept = -1 }

[[groups]]
name = "a"
share = 0.5

[[groups]]
name = "b"
share = 0.5
cost = { reach = 0.25 }
dynamics = { turnover = 0.1 }
"""
)


def test_spread_margin_reach_and_dynamics_are_read_and_written(tmp_path):
    scenario = read(tmp_path, WITH_A_FUTURE)
    assert (scenario.benefit_spread, scenario.responses[0][0].margin) == (0.25, 0.1)
    assert [cohort.context.reach for cohort in scenario.game.cohorts] == [0.5, 0.25]
    assert scenario.dynamics == Dynamics(0.5, after={"false_accept": -1})
    assert scenario.groups[1].dynamics == Dynamics(turnover=0.1)
    assert read(tmp_path, scenario_text(scenario, tmp_path)) == scenario


def test_a_spread_groups_and_dynamics_are_written_only_when_they_are_used(tmp_path):
    data = read(tmp_path, TEXT).to_dict()
    assert list(data) == ["version", "thresholds", "benefit", "population", "cost", "responses", "loss"]
    assert data["responses"] == [{"type": "noisy", "sigma": 0.3, "margin": 0.0, "share": 1.0}]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("spread = 0.25", "spread = -1", "benefit_spread must be at least 0"),
        ("margin = 0.1", "margin = inf", "margin must be a finite number"),
        ("margin = 0.1", "margin = 1e300", "margin.*check its units"),
        ("reach = 0.5", "reach = 0", "reach must be above 0"),
        ("reach = 0.5", "raech = 0.5", "Did you mean 'reach'"),
        ("exponent", "scale", "either reach or scale"),
        ("improvement = 0.5", "improvement = 50", "dynamics.improvement: .* less than or equal to 1"),
        ("improvement", "improve", "dynamics: .*Did you mean 'improvement'"),
        ("false_accept", "false_reject", "dynamics.after: unknown key 'false_reject'"),
        ("turnover = 0.1", "turnover = -1", r"groups\[1\].dynamics.turnover"),
    ],
)
def test_a_mistake_in_those_keys_is_named(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, WITH_A_FUTURE.replace(old, new))
