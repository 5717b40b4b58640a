import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest

from strat_env import TablePopulation
from strat_env.files.row_reader import read_rows

FRAME = pd.DataFrame(
    {
        "score": [-0.5, 1250.25, 0.75, 2.0, 0.75, 1500.5],
        "repaid": [0, 1, 0, 1, 1, 1],
        "region": ["Süd", "Nord", "Nord", "Süd", "Nord", "Süd"],
        "weight": [1, 2.5, 1, 1, 3, 1],
    }
)
COLUMNS = {"score": "score", "label": "repaid", "group": "region", "weight": "weight"}
CLEAN = FRAME.to_csv(index=False)
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")


def relabelled(no, yes):
    return FRAME.assign(repaid=np.where(FRAME.repaid, yes, no)).to_csv(index=False)


FORMS = {
    "semicolons and decimal commas": GERMAN.encode(),
    "thousands marks": GERMAN.replace("1250", "1.250").replace("1500", "1.500").encode(),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=",").encode(),
    "tabs": FRAME.to_csv(index=False, sep="\t").encode(),
    "a BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "a title": ("Applicants, spring; by score\n\n" + GERMAN).encode(),
    "a sep line": ("sep=;\n" + GERMAN).encode(),
    "empty rows": (CLEAN.replace("\n", "\n\n,,,\n") + "  \n").encode(),
    "other headers": CLEAN.replace("score,repaid", " SCORE , Repaid").encode(),
    "spaces": CLEAN.replace(",", ", ").encode(),
    "full-width digits": CLEAN.replace("1250", "１２５０").encode(),
    "full-width whole numbers": CLEAN.replace(",1,", ",１,").replace(",3\n", ",３\u3000\n").encode(),
    "Arabic digits": CLEAN.replace("1250", "١٢٥٠").encode(),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1).encode(),
    "an index": FRAME.to_csv().encode(),
    "yes and no": relabelled("no", "Yes").encode(),
    "TRUE and FALSE": relabelled("FALSE", "TRUE").encode(),
    "-1 and 1": relabelled("-1", "1").encode(),
    "F and T": relabelled("F", "T").encode(),
    "a title with the names": ("Shown:,score,repaid,region,weight\n" + FRAME.assign(a="x", b="y").to_csv()).encode(),
    "a title with an open quote": ('"Spring\n' + CLEAN).encode(),
    "wrapped headers": FRAME.assign(**{"in\n(EUR)": 1}).rename(columns={"score": "sco\nre"}).to_csv().encode(),
    "a note of two lines": FRAME.assign(note="one, two\nthree").to_csv().encode(),
    "1.0 and 0.0": relabelled("0.0", "1.0").encode(),
}


def read(tmp_path, content, **options):
    (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return TablePopulation.from_file(tmp_path / "t.csv", **COLUMNS | options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_is_the_clean_table(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == TablePopulation.from_frame(FRAME, **COLUMNS)


def test_spreadsheets_and_parquet_are_the_clean_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="about")
        FRAME.assign(repaid=FRAME.repaid == 1).to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
    FRAME.astype({"region": "category"}).to_parquet(tmp_path / "t.parquet")
    for name in ("t.xlsx", "t.parquet"):
        assert TablePopulation.from_file(tmp_path / name, **COLUMNS) == TablePopulation.from_frame(FRAME, **COLUMNS)


def test_other_labels_need_the_positive_one_named(tmp_path):
    with pytest.raises(ValueError, match="--positive-label"):
        read(tmp_path, relabelled("bad", "good"))
    assert read(tmp_path, relabelled("bad", "good"), positive_label="Good") == read(tmp_path, CLEAN)


def test_an_ambiguous_mark_must_be_named(tmp_path):
    text = "score;repaid;region;weight\n1.250;0;a;1\n2.500;1;a;1\n"
    with pytest.raises(ValueError, match=r"row 2, column 'score'.*--decimal"):
        read(tmp_path, text)
    assert read(tmp_path, text, decimal=",").knots.tolist() == [1250, 2500]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.0,", ","), "row 5, column 'score': the cell is empty. Fill it in"),
        ("Title\n\n" + CLEAN.replace("2.0,", "n/a,"), "row 7, column 'score': 'n/a' is not a number"),
        (CLEAN.replace("2.0,1", "2.0,"), "row 5, column 'repaid'"),
        (CLEAN.replace("2.0,1", "2.0,maybe"), "row 5.*third label"),
        (CLEAN.replace("2.0,1", "2.0,-1"), "row 5.*third label"),
        (CLEAN.replace("2.0,", "200%,"), "row 2.*no % sign"),
        ("score\trepaid\tregion\tweight\n987\t0\ta\t1\n1.113\t1\ta\t1", "row 3.*thousands mark"),
        ("score;repaid;region;weight\n6.5;0;a;1,200\n7.5;1;a;3,400", "row 2, column 'weight'.*thousands mark"),
        (CLEAN.replace("2.5", "-2.5"), "row 3, column 'weight'.*below 0"),
        (CLEAN.replace("2.0,", "2,0,"), "row 5 has more cells"),
        (CLEAN.replace("1250", "12\x0050"), "row 3.*NUL"),
        (CLEAN.replace(",0,", ",1,"), "one label only"),
        (CLEAN.replace("score", "scores"), "Did you mean 'scores'"),
        (CLEAN.replace("\n", ",score\n"), "2 columns named"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "empty"),
        (CLEAN.replace("2.0,", "2e300,"), "row 5.*too large"),
        (CLEAN.replace("Nord", "#WERT!"), "row 3, column 'region'.*spreadsheet's error"),
        (CLEAN.encode().replace(b"Nord", b"\x81"), "not text in UTF-8"),
        (CLEAN.encode("utf-16")[:-1], "not text in UTF-8|NUL"),
    ],
)
def test_a_fault_is_named_with_its_row_and_column(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_refused(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match="cannot be read as a table"):
        TablePopulation.from_file(tmp_path / name, **COLUMNS)


def test_rows_between_stray_quotes_are_refused(tmp_path):
    text = FRAME.assign(note=["a", "@5 inch", "b", "c", "12@", "d"]).to_csv(index=False).replace("@", '"')
    with pytest.raises(ValueError, match="line 3 makes one cell of the next 3 lines"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("names", "encoding"), [("МЖ", "utf-8"), ("男女", "utf-8"), ("éa", "utf-8"), ("ÖD", "cp1252"), ("€š", "cp1252")]
)
@pytest.mark.parametrize("rows", [1, 300])
def test_text_is_utf8_if_it_can_be_and_else_windows_1252(tmp_path, names, encoding, rows):
    text = "s,g\n" + f"1,{names[0]}\n2,{names[1]}\n" * rows
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert "".join(read_rows(tmp_path / "t.csv", "s", group="g").groups) == names * rows


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "float32[pyarrow]"])
def test_a_narrow_float_is_the_decimal_that_it_was_written_as(tmp_path, dtype):
    scores = [0.7, 0.69, 0.71, 0.1]
    frame = pd.DataFrame({"s": pd.Series(scores).astype(dtype), "y": [1, 0, 1, 0]})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert read_rows(source, "s").scores.tolist() == scores


def test_so_is_one_that_was_widened_or_summed_or_lies_among_long_ones(tmp_path):
    narrow = np.float32([0.7, 0.12345678, 0.1])
    pd.DataFrame({"s": narrow.astype(float)}).to_csv(tmp_path / "t.csv")
    assert read_rows(tmp_path / "t.csv", "s").scores.tolist() == [0.7, float(narrow[1]), 0.1]
    assert TablePopulation(narrow, [1, 0, 0]).knots[-1] == 0.7
    assert TablePopulation([0.7 - 0.4, 1 / 3], [0, 1]).knots.tolist() == [0.3, 1 / 3]
    exact = [513 / 1024, 2.0**25 + 4, 1600.03125]
    assert read_rows(pd.DataFrame({"s": exact}), "s").scores.tolist() == exact


@pytest.mark.parametrize("backend", [{}, {"dtype_backend": "pyarrow"}])
def test_a_databases_decimals_and_bytes_are_numbers_and_text_and_its_lists_are_refused(tmp_path, backend):
    typed = FRAME.assign(region=FRAME.region.map(str.encode), tags=[[1, 2]] * 6)
    for name in ("score", "repaid", "weight"):
        typed[name] = [Decimal(f"{value:.10f}") for value in FRAME[name]]
    typed.to_parquet(path := tmp_path / "t.parquet")
    for source in (path, pd.read_parquet(path, **backend)):
        assert TablePopulation.from_frame(source, **COLUMNS) == TablePopulation.from_frame(FRAME, **COLUMNS)
        for role in COLUMNS:
            with pytest.raises(ValueError, match=r"column 'tags'.*holds a list"):
                TablePopulation.from_frame(source, **COLUMNS | {role: "tags"})


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in [["s", "y", "note"], *rows]:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("row", "cause"),
    [(["#REF!", "#REF!"], "#REF!"), ([3, "#N/A"], "#N/A"), (["#DIV/0!", 1], "#DIV/0!"), ([3, "=B2"], "UNCALCULATED")],
)
def test_an_error_cell_is_refused_with_its_rows(tmp_path, row, cause):
    with pytest.raises(ValueError, match=f"row 4, .*{cause}.*2 rows are like it, the last being row 5"):
        read_rows(workbook(tmp_path / "t.xlsx", [[1, 0], [2, 1], row, row]), "s", "y")


def test_an_error_cell_may_be_named_as_missing_and_is_no_matter_in_another_column(tmp_path):
    path = workbook(tmp_path / "t.xlsx", [[1, 0, "#REF!"], [2, 1], [3, "#N/A"]])
    np.testing.assert_equal(read_rows(path, "s", "y", missing="#N/A").outcomes, [0, 1, np.nan])


def test_an_error_cell_of_an_open_document_sheet_is_refused(tmp_path):
    text = '<table:table-cell office:value-type="string"{}><text:p>{}</text:p></table:table-cell>'
    cells = [("", "s"), ("", "1"), (' office:string-value="" calcext:value-type="error"', "#REF!"), ("", "2")]
    rows = "".join(f"<table:table-row>{text.format(*cell)}</table:table-row>" for cell in cells)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<office:body><table:table table:name="a">{rows}</table:table></office:body>')
    with pytest.raises(ValueError, match=r"row 3, .*#REF!"):
        read_rows(tmp_path / "t.ods", "s")
