"""Tables as people save them give the same fit, or an error that says what to mend."""

import pandas as pd
import pytest

from limen.analysis import DataError, fit

ONES = {-0.25: 0, 0.25: 1, 0.5: 3, 0.75: 4, 1.25: 6}  # of 6
TRIALS = [(level, int(trial < ones)) for level, ones in ONES.items() for trial in range(6)]
OPTIONS = {"guess": 0, "lapse": 0}  # the fastest fit
HEADER = "condition,level,response\n"
BODY = "".join(f"señal,{level},{answer}\n" for level, answer in TRIALS)
PLAIN = HEADER + BODY


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return fit(path, **OPTIONS, **options)

    return read


@pytest.fixture(scope="module")
def expected():
    table = pd.DataFrame(TRIALS, columns=["level", "response"]).assign(condition="señal")
    return fit(table, **OPTIONS)[0]


SAVED = {
    "utf-8": PLAIN,
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "windows-1252": PLAIN.encode("cp1252"),
    "utf-16 with tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "spaces": PLAIN.replace(",", "   "),
    "padded": PLAIN.replace(",", " , "),
    "formatted but empty rows": PLAIN + ",,\n" * 20,
    "title": "Pilot: level and response\n\n" + PLAIN,
    "comment": PLAIN + "# the end\n",
    "header in capitals": HEADER.upper() + BODY,
    "joined files": PLAIN.replace("señal,0.5,1\n", HEADER + "señal,0.5,1\n"),
    "typographic minus": PLAIN.replace("-", "−"),
    "words": PLAIN.replace(",1\n", ",Yes\n").replace(",0\n", ",no\n"),
    "booleans": PLAIN.replace(",1\n", ",TRUE\n").replace(",0\n", ",FALSE\n"),
    "floats": PLAIN.replace(",1\n", ",1.0\n"),
    "noise of summed steps": PLAIN.replace("0.75,1", "0.7500000000000001,1"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_fit(read, expected, form):
    assert read(SAVED[form]) == [expected]


def test_psychopy_export_is_fitted_and_its_instruction_rows_counted(read, expected):
    rows = ["space,,,", "space,,,", *(f",{level},{answer}," for level, answer in TRIALS)]
    text = "\ufeffintro.keys,stairs.intensity,stairs.response,\n" + "\n".join(rows)
    (result,) = read(text, level="stairs.intensity", response="stairs.response")
    assert (result.n_trials, result.pse) == (30, expected.pse)
    assert result.warnings == ["Left out 2 rows with no level."]


@pytest.mark.parametrize("name", ["007", "NA", "1e3", "[1, 2]", "=1+1", "<b>x</b>"])
def test_labels_stay_text(read, name):
    assert read(PLAIN.replace("señal", f'"{name}"'))[0].group == {"condition": name}


def test_labels_that_look_the_same_are_one_group(read):
    text = PLAIN.replace("señal", "sen\u0303al\xa0a", 3).replace("señal", "señal a")
    assert [result.group for result in read(text)] == [{"condition": "señal a"}]


def test_yes_names_the_answer_that_counts(read, expected):
    text = PLAIN.replace(",1\n", ",fast\n").replace(",0\n", ",slow\n")
    assert read(text, yes="fast") == [expected]
    assert read(text, yes="slow")[0].rising is False
    with pytest.raises(DataError, match=r"line 2, column 'response'.*--yes"):
        read(text)
    with pytest.raises(DataError, match="no answer is 'quick'"):
        read(text, yes="quick")
    with pytest.raises(DataError, match=r"line 32.*more than two answers"):
        read(text + "señal,1,timeout\n", yes="fast")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "señal,12:30:00,1\n", "line 32, column 'level': '12:30:00' is not a number"),
        (PLAIN + "señal,=1+1,1\n", r"line 32, column 'level': '=1\+1' is not a number"),
        (PLAIN + "señal,inf,1\n", "line 32, column 'level': 'inf' is not a number"),
        (PLAIN + ",0.5,1\n", "line 32, column 'condition': the cell is empty"),
        (PLAIN + "señal,0,5,1\n", "line 32: 4 cells under 3 column names"),
        (PLAIN + '"señal,0.5,1\n', "line 32: a quotation mark"),
        ("level;response\n750;0\n1,250;1\n", "line 3.*could mean 1.250 or 1250"),
        ("level;response\n750;0\n1.250;1\n", "line 3.*could mean 1.250 or 1250"),
        (PLAIN.replace("level", "levl"), "no column 'level'.*did you mean 'levl'"),
        ("level,level,response\n1,2,0\n", "2 columns named 'level'"),
        (HEADER, "no trials to fit"),
        ("", "is empty"),
        (b"PK\x03\x04", "Save the table as CSV"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_faults_are_placed(read, content, message):
    with pytest.raises(DataError, match=rf"table\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,0.5,10", "not proportions"),
        ("1,11,10", "11 is not a count out of 10"),
        ("1,1,", "number of trials is missing"),
    ],
)
def test_impossible_counts_are_refused(read, row, message):
    with pytest.raises(DataError, match=f"line 2.*{message}"):
        read(f"level,response,n\n{row}\n", trials="n")


def test_pooling_over_a_column_of_people_is_pointed_out(read):
    text = "subject,level,response\n" + BODY.replace("señal", "P10") + BODY.replace("señal", "P2")
    assert "Pooled over the column 'subject'" in read(text)[0].warnings[0]
    assert [result.group["subject"] for result in read(text, by="subject")] == ["P2", "P10"]


def test_missing_file_and_empty_folder_are_named(tmp_path):
    with pytest.raises(DataError, match=r"Cannot read .*absent\.csv"):
        fit(tmp_path / "absent.csv")
    with pytest.raises(DataError, match=r"no trials\.csv in"):
        fit(tmp_path)
