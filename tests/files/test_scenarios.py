import pytest
from support import KINDS

from strat_env import Scenario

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
