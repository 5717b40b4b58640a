import numpy as np
import pandas as pd
import pytest

from strat_env import Scenario, TablePopulation
from strat_env.files.codes import suspects
from strat_env.files.row_reader import read_rows
from strat_env.linear.problem import LinearProblem

RNG = np.random.default_rng(0)
SCORES = RNG.normal(650, 60, 400).round()
BOOK = pd.DataFrame({"score": SCORES, "repaid": (RNG.normal(SCORES, 40) > 630).astype(int)})


def with_cell(column, value, rows=(1,)):
    frame = BOOK.astype(object)
    frame.loc[list(rows), column] = value
    return frame


def saved(tmp_path, frame):
    frame.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        *((SCORES, [code]) for code in (-9999, -1, 0, 999, 9999, 99999999, -999.9, 1e6)),
        (SCORES, [-9999, -9998, 9999]),
        (SCORES, [9002] * 4),
        (RNG.beta(1, 8, 400), [-1]),
        (RNG.beta(1, 8, 400), [99]),
        (RNG.integers(0, 101, 4000), [-1]),
        (RNG.integers(1, 6, 400), [99]),
        (RNG.integers(300, 851, 400), [0]),
        (SCORES[:6], [-9999]),
    ],
)
def test_codes_are_found_however_few(values, codes):
    assert suspects(np.append(values, codes).astype(float)) == sorted(set(codes))


@pytest.mark.parametrize("size", [30, 400, 20_000])
def test_ordinary_scores_have_no_codes(size):
    rng = np.random.default_rng(size)
    for values in (
        rng.normal(650, 60, size).round(),
        rng.integers(0, 1000, size),
        rng.integers(-1, 2, size),
        rng.poisson(4, size),
        rng.beta(0.5, 9, size).round(3),
        rng.lognormal(10, 1, size).round(),
        rng.normal(10, 4, size).round(),
    ):
        assert suspects(values.astype(float)) == []


def test_a_code_is_refused_with_its_rows_by_every_route(tmp_path):
    frame = with_cell("score", -9999, rows=(1, 7))
    with pytest.raises(ValueError, match=r"column 'score': -9999 \(rows 3, 9\).*--missing -9999.*--real -9999"):
        TablePopulation.from_file(saved(tmp_path, frame), "score", "repaid")
    with pytest.raises(ValueError, match=r"-9999 \(rows 1, 7\).*real=\[-9999"):
        TablePopulation(frame.score, frame.repaid)
    with pytest.raises(ValueError, match=r"-9999 \(rows 1, 7\)"):
        LinearProblem(frame, "repaid")


@pytest.mark.filterwarnings("error")
def test_a_value_that_is_named_as_real_is_kept_also_in_the_scenario(tmp_path):
    frame = with_cell("score", 9999, rows=range(30))
    table = TablePopulation.from_file(saved(tmp_path, frame), "score", "repaid", real="9999")
    assert (table, table.knots[-1]) == (TablePopulation(frame.score, frame.repaid, real=[9999]), 9999)
    assert Scenario.from_dict(Scenario(population=table, thresholds=(400, 900)).to_dict()).population == table
    with pytest.raises(ValueError, match="both as missing"):
        read_rows(frame, "score", real=9999, missing=9999)


@pytest.mark.parametrize("code", [9999, 9002])
@pytest.mark.parametrize("option", ["count", "weight"])
def test_a_heap_far_from_the_scores_is_refused_also_as_one_row_of_a_tally(code, option):
    scores, counts = np.unique(np.append(SCORES, [code] * 35), return_counts=True)
    with pytest.raises(ValueError, match=f"--missing {code}"):
        read_rows(pd.DataFrame({"s": scores, "n": counts}), "s", **{option: "n"})


def test_rare_heaps_and_far_classes_are_read():
    """The first column is shaped like the counts of late payments in GiveMeSomeCredit."""
    late = np.append(np.random.default_rng(0).geometric(0.55, 15_000) - 1, [96] + [98] * 26)
    for values in (late, np.tile([12, 24, 36, 360], 50)):
        with pytest.warns(UserWarning, match="read as it is"):
            assert read_rows(pd.DataFrame({"s": values}), "s").scores.tolist() == values.tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("column", "cell", "missing"),
    [
        ("score", "-9999.0", -9999),
        ("score", -9999, ["-1", "-9999"]),
        ("score", 0, 0),
        ("score", "N/A", "n/a"),
        ("score", "", ""),
        ("repaid", -9999, "-9999"),
        ("repaid", "pending", "pending"),
    ],
)
def test_a_named_code_leaves_its_row_out(tmp_path, column, cell, missing):
    path = saved(tmp_path, with_cell(column, cell))
    table = TablePopulation.from_file(path, "score", "repaid", missing=missing)
    assert (table, table.records.left_out) == (TablePopulation.from_frame(BOOK.drop(1), "score", "repaid"), 1)
    data = Scenario(population=table, thresholds=(400, 900)).to_dict()
    assert Scenario.from_dict(data).population == table


def test_group_columns_are_crossed():
    frame = BOOK.assign(sex=["f", "m"] * 200, region=["north"] * 100 + ["south"] * 300)
    groups = TablePopulation.from_frame(frame, "score", "repaid", group=["sex", "region", "Sex"]).groups
    assert {name: share for name, (share, _) in groups.items()} == {
        "f, north": 0.125,
        "f, south": 0.375,
        "m, north": 0.125,
        "m, south": 0.375,
    }


def test_a_history_has_unknown_outcomes_counts_cutoffs_and_money(tmp_path):
    (tmp_path / "t.csv").write_text("s;y;n;cut;gain;loss\n600;;1200;640;;\n650;ja;3;640,5;9,5;\n660;nein;0;;;70 €")
    rows = read_rows(tmp_path / "t.csv", "s", "y", count="n", cutoff="cut", gain="gain", loss="loss")
    found = [rows.outcomes, rows.counts, rows.cutoffs, rows.gains, rows.losses]
    nan = np.nan
    np.testing.assert_equal(
        found, np.array([[nan, 1, 0], [1200, 3, 0], [640, 640.5, nan], [nan, 9.5, nan], [nan, nan, 70]])
    )


@pytest.mark.parametrize(
    ("option", "cell", "message"),
    [
        ("count", -1, "cannot be negative"),
        ("count", 1.5, "not a whole count"),
        ("gain", -5, "is negative"),
        ("gain", "", "is no amount"),
        ("cutoff", "high", "not a number"),
    ],
)
def test_a_bad_cell_of_another_column_is_named(tmp_path, option, cell, message):
    frame = pd.DataFrame({"s": [1, 2], "y": [0, 1], "x": [1, cell]})
    with pytest.raises(ValueError, match=f"row 3, column 'x'.*{message}"):
        read_rows(saved(tmp_path, frame), "s", "y", **{option: "x"})


@pytest.mark.parametrize(
    ("frame", "missing", "cause"),
    [
        (with_cell("repaid", ""), None, "row 3.*unknown outcome"),
        (with_cell("repaid", "", np.flatnonzero(SCORES < 640)), None, "one side only.*640 and above"),
        (with_cell("repaid", "declined", np.flatnonzero(SCORES > 640)), "declined", "one side only.*640 and below"),
    ],
)
def test_unknown_outcomes_point_to_fit_and_nobody_is_told_to_fill_them_in(tmp_path, frame, missing, cause):
    with pytest.raises(ValueError, match=f"{cause}.*strat-env fit") as refusal:
        TablePopulation.from_file(saved(tmp_path, frame), "score", "repaid", missing=missing)
    assert not {"fill", "remove"} & set(str(refusal.value).lower().split())


SIZED = BOOK.assign(size=1 + np.arange(400) % 7)


@pytest.mark.parametrize("option", ["weight", "count"])
def test_a_code_among_weights_or_counts_is_refused_until_it_is_named(tmp_path, option):
    path = saved(tmp_path, SIZED.assign(size=SIZED["size"].mask(SIZED.index == 1, 9999)))
    with pytest.raises(ValueError, match=r"column 'size': 9999 \(row 3\).*--missing 9999"):
        read_rows(path, "score", "repaid", **{option: "size"})
    for code in (9999, -1, "NA", "unknown"):
        path = saved(tmp_path, SIZED.assign(size=SIZED["size"].astype(object).mask(SIZED.index == 1, code)))
        table = TablePopulation.from_file(path, "score", "repaid", missing=code, **{option: "size"})
        assert table == TablePopulation.from_frame(SIZED.drop(1), "score", "repaid", **{option: "size"})


def test_so_is_a_code_among_weights_that_are_all_equal():
    with pytest.raises(ValueError, match="column 'size': 9999"):
        read_rows(SIZED.assign(size=np.where(SIZED.index == 1, 9999, 1)), "score", "repaid", weight="size")


def test_a_code_for_the_scores_is_a_true_amount_among_others_like_it():
    frame = with_cell("score", 999).assign(amount=800 + np.arange(400))
    rows = read_rows(frame, "score", "repaid", count="amount", gain="amount", loss="amount", missing=[999, 0])
    assert (rows.left_out, 999 in rows.counts, 999 in rows.gains) == (1, True, True)


def test_a_group_has_one_name_in_any_width_and_blanks_are_a_group_only_if_asked():
    frame = pd.DataFrame({"s": range(4), "y": [0, 1] * 2, "g": ["south", "South", "ｓｏｕｔｈ", None]})
    with pytest.raises(ValueError, match=r"row 3, column 'g'.*--missing ''"):
        read_rows(frame, "s", "y", group="g")
    assert read_rows(frame, "s", "y", group="g", missing="").groups.tolist() == ["south"] * 3 + ["missing"]


@pytest.mark.parametrize("text", ['s,y,n\n600.5,0,"1,276"\n650,1,150', "s;y;n\n600,5;0;1.276\n650;1;150"])
def test_one_columns_decimal_mark_settles_anothers_thousands(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_rows(tmp_path / "t.csv", "s", "y", count="n").counts.tolist() == [1276, 150]


@pytest.mark.parametrize("text", ['s,n\n600,"1,124"\n650,150', "s;n\n600;1.124\n650;150", "s\tn\n600\t1.124\n650\t150"])
@pytest.mark.parametrize("missing", [None, -1])
def test_a_count_is_whole_so_its_mark_sets_off_thousands(tmp_path, text, missing):
    (tmp_path / "t.csv").write_text(text)
    assert read_rows(tmp_path / "t.csv", "s", count="n", missing=missing).counts.tolist() == [1124, 150]


TALLY = "band,s,n\n" + "".join(f"x,{score},{score - 595}\n" for score in range(600, 606))


@pytest.mark.parametrize(
    ("row", "option", "cause"),
    [
        ("Total,603,45", "count", "column 'band': 'Total' marks a row of totals"),
        ("North total,603,11", "count", "row of totals"),
        ("Average,603,7", "gain", "row of totals"),
        ("Gesamt:,,45", "weight", "row of totals"),
        (",603,45", "count", "column 'n': '45' is the sum of all other rows"),
        ("All,603,45", "weight", "sum of all other rows"),
    ],
)
def test_a_row_of_totals_is_refused_by_its_number(tmp_path, row, option, cause):
    (tmp_path / "t.csv").write_text(TALLY + row)
    with pytest.raises(ValueError, match=f"row 8, .*{cause}"):
        read_rows(tmp_path / "t.csv", "s", **{option: "n"})


def test_a_row_that_looks_like_totals_is_people_or_is_left_out_as_the_user_says(tmp_path):
    (path := tmp_path / "t.csv").write_text(TALLY + "Total,603,45")
    assert read_rows(path, "s", count="n", real=["total", 45]).people == 90
    assert read_rows(path, "s", count="n", missing="Total").people == 45


def test_totals_are_found_in_a_table_that_starts_in_the_second_column(tmp_path):
    (tmp_path / "t.csv").write_text(",name,s\n,a,600\n,b,602\n,Total,1202")
    with pytest.raises(ValueError, match=r"row 4, column 'name'.*totals"):
        read_rows(tmp_path / "t.csv", "s")


def test_totals_over_groups_are_not_a_group():
    with pytest.raises(ValueError, match=r"row 2, column 'g'.*totals"):
        read_rows(pd.DataFrame({"s": [1, 1, 1], "g": ["f", "m", "Total"]}), "s", group="g")


def test_ages_may_be_blank_and_periods_are_text():
    frame = pd.DataFrame(
        {"s": [1, 2], "age": [3, None], "year": [2024.0, 2025.0], "day": pd.date_range("2024", None, 2)}
    )
    rows = read_rows(frame, "s", age="age", period="year")
    np.testing.assert_equal([rows.ages.tolist(), rows.periods.tolist()], [[3, np.nan], ["2024", "2025"]])
    assert read_rows(frame, "s", period="day").periods[1].startswith("2024-01-02")
    with pytest.raises(ValueError, match="cannot be negative"):
        read_rows(frame.assign(age=-1), "s", age="age")
