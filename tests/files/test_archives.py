import gzip
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from strat_env import TablePopulation, limits
from strat_env.linear.problem import LinearProblem

FRAME = pd.DataFrame({"score": [533, 640, 700, 655], "repaid": [0, 0, 1, 1]})
CLEAN = TablePopulation.from_frame(FRAME, "score", "repaid")
ENDINGS = ["gz", "GZ", "bz2", "xz", "zip", "tar", "tar.gz", "tar.bz2", "tar.xz"]


def read(path):
    return TablePopulation.from_file(path, "score", "repaid")


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_table_that_pandas_compressed_is_the_clean_table(tmp_path, ending):
    FRAME.to_csv(path := tmp_path / f"t.csv.{ending}", sep=";", index=False)
    assert read(path) == CLEAN
    assert LinearProblem(file=path, label="repaid").columns == ["score"]


def test_zstandard_is_read(tmp_path):
    with pa.output_stream(tmp_path / "t.csv.zst", compression="zstd") as stream:
        stream.write(FRAME.to_csv().encode())
    assert read(tmp_path / "t.csv.zst") == CLEAN


def test_a_workbook_zipped_on_a_mac_is_read_and_two_tables_are_refused(tmp_path):
    FRAME.to_excel(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(tmp_path / "t.xlsx", "book/t.xlsx")
        archive.writestr("__MACOSX/book/._t.xlsx", "\0")
    assert read(tmp_path / "t.zip") == CLEAN
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("other.csv", "a")
    with pytest.raises(ValueError, match=r"must hold one table, but it holds 2 files.*other\.csv"):
        read(tmp_path / "t.zip")


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip", "tar.gz"])
def test_a_truncated_or_misnamed_archive_is_refused(tmp_path, ending):
    FRAME.to_csv(path := tmp_path / f"t.csv.{ending}")
    for content in (path.read_bytes()[: path.stat().st_size // 2], b"score,repaid\n1,0\n2,1"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cannot be read as a table"):
            read(path)


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip", "tar.gz"])
def test_the_limit_holds_once_unpacked(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(limits, "FILE_BYTES", 5000)
    pd.concat([FRAME] * 1000).to_csv(path := tmp_path / f"t.csv.{ending}")
    with pytest.raises(ValueError, match="once unpacked, past the limit of 5,000"):
        read(path)


def test_a_compressed_table_under_a_plain_name_is_told_what_to_do(tmp_path):
    (tmp_path / "t.csv").write_bytes(gzip.compress(FRAME.to_csv().encode(), mtime=0))
    with pytest.raises(ValueError, match="compressed"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["t[1].csv.gz", "t*.csv.zip", "memory::t.csv", "zip::t.csv.tar"])
def test_a_name_is_never_a_pattern_or_an_address(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv(plain := tmp_path / ("plain." + name.partition(".")[2]))
    plain.rename(name)
    assert read(name) == CLEAN
