"""Files that hold trials, but not as one row each."""

import json
import shutil
import zipfile

import pytest

from limen.analysis import DataError, fit
from limen.analysis.tables.read import read_table

STAIRCASE = """
reversalIntensities=\t2, 4
reversalIndices=\t1, 2

intensities=\t{}
responses=\t{}

"""


@pytest.mark.slow
def test_psychopys_staircase_is_fitted_with_no_options(limen, shared_cases):
    path, probit = shared_cases / "stairhandler_rows.tsv", 4.9511  # from statsmodels
    (found,) = json.loads(limen("fit", path, "--json").stdout)
    assert found["pse"] == pytest.approx(probit, abs=0.1)  # the priors move it a little
    assert fit(path, method="ml")[0].pse == pytest.approx(probit, abs=1e-3)


@pytest.mark.parametrize(
    ("levels", "responses"),
    [
        ("4, 2, 4.5", "1, 0, 1"),
        ("4\t 2\t 4.5", "1\t 0\t 1"),
        ("4; np.int64(2); np.float64(4.5)", "1; np.int64(0); 1"),
        ("4, 2, 4.5, 3", "1, 0, 1"),
    ],
    ids=["commas", "tabs", "numpy", "stopped before an answer"],
)
def test_a_staircase_becomes_one_row_for_each_trial(tmp_path, levels, responses):
    (path := tmp_path / "a.csv").write_text(STAIRCASE.format(levels, responses), "utf-8-sig")
    table = read_table(path, ["level"])
    assert table.header == ["level", "response", "reversal", "track"]
    assert table.rows == [["4", "1", "0", "1"], ["2", "0", "1", "1"], ["4.5", "1", "1", "1"]]


def test_an_emptied_response_does_not_shift_the_others(tmp_path):
    (path := tmp_path / "a.tsv").write_text(STAIRCASE.format("4\t2\t6", "\t0\t1"))
    assert [row[:2] for row in read_table(path, []).rows] == [["4", ""], ["2", "0"], ["6", "1"]]


def test_a_staircase_that_was_cut_short_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text(STAIRCASE.format("4, 2, 4", "1"))
    with pytest.raises(DataError, match="line 6: there are 1 responses to 3 intensities"):
        fit(path)


@pytest.mark.parametrize("options", [{}, {"level": "Person", "response": "A"}])
def test_a_wide_table_is_told_its_layout_and_the_fix(shared_cases, options):
    with pytest.raises(
        DataError, match=r"wide layout.*Reshape it to one row for each run"
    ) as error:
        fit(shared_cases / "wide_counts.csv", **options)
    assert "Name the right one" not in str(error.value)


@pytest.mark.parametrize("name", ["data.zip", "data"])
def test_a_zipped_data_folder_is_to_be_unzipped(tmp_path, name):
    (tmp_path / "S01").mkdir()
    (tmp_path / "S01" / "trials.csv").write_text("level,outcome\n1,1\n")
    shutil.move(shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "S01"), tmp_path / name)
    with pytest.raises(DataError, match=r"is an archive\. Unzip it"):
        fit(tmp_path / name)


def test_an_ods_workbook_is_not_to_be_unzipped(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    with pytest.raises(DataError, match="Save it as xlsx or CSV"):
        fit(path)
