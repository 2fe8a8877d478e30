"""Tables as people save them give the same fit, or an error that says what to mend."""

import io
import json
from datetime import time

import openpyxl
import pandas as pd
import pytest

from limen.analysis import DataError, fit
from limen.analysis.trials.load import read_data

ONES = {-0.25: 0, 0.25: 1, 0.5: 3, 0.75: 4, 1.25: 6}  # of 6
TRIALS = [(level, int(trial < ones)) for level, ones in ONES.items() for trial in range(6)]
OPTIONS = {"guess": 0, "lapse": 0}  # the fastest fit
HEADER = "condition,level,response\n"
BODY = "".join(f"señal,{level},{answer}\n" for level, answer in TRIALS)
PLAIN = HEADER + BODY
CELLS = [["condition", "level", "response"], *(["señal", *trial] for trial in TRIALS)]


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for row in range(len(rows) + 1, len(rows) + 21):
            sheet.cell(row, 2).number_format = "0.00"
    book.save(saved)
    return saved.getvalue()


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
    "xlsx": workbook(trials=CELLS),
    "xlsx under a title, after a sheet of notes": workbook(
        notes=[["Pilot"], ["ask about the level"]], trials=[["Pilot"], [], *CELLS]
    ),
    "xlsx with a margin and booleans": workbook(
        trials=[[None, *CELLS[0]], *([None, *row[:2], bool(row[2])] for row in CELLS[1:])]
    ),
    "xlsx of text": workbook(trials=[[str(c).replace(".", ",") for c in row] for row in CELLS]),
    "json": json.dumps([dict(zip(CELLS[0], row, strict=True)) for row in CELLS[1:]]),
    "spaces in the header": " Condition , LEVEL ,response \n" + BODY,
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
    cells = [CELLS[0], *([name, *row[1:]] for row in CELLS[1:])]
    if not name.startswith("="):  # which a workbook would store as a formula
        assert read(workbook(trials=cells))[0].group == {"condition": name}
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
        (b"PK\x03\x04", "damaged workbook"),
        (b"\xd0\xcf\x11\xe0", "xls workbook"),
        ('[{"level": 1, "response": 0}, 3]', "not a JSON list of trials"),
        (workbook(a=[*CELLS, ["señal", time(12, 30), 1]]), "row 32, column 'level': '12:30:00'"),
        (workbook(a=CELLS, b=CELLS), "several sheets: 'a', 'b'"),
        (workbook(a=[]), "is empty"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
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


@pytest.mark.parametrize("form", ["csv", "json"])
def test_jspsych_export_is_fitted_and_its_other_rows_counted(read, expected, form):
    records = [{"trial_type": "instructions", "stimulus": '<p>Press "j",\nor "f"</p>', "rt": 900}]
    for level, answer in TRIALS:
        records += [
            {"task": "fixation", "stimulus": "<div>+</div>", "response": None, "shift": level},
            {"task": "judge", "stimulus": "a.mp4", "response": "fj"[answer], "shift": level},
        ]
    records.append({"trial_type": "survey-text", "response": {"age": "30"}})
    text = json.dumps(records)
    if form == "csv":
        text = pd.DataFrame(records).to_csv(index=False, quoting=1, na_rep="null")
    (result,) = read(text, level="shift", yes="j")
    assert (result.n_trials, result.pse) == (30, expected.pse)
    assert result.warnings == ["Left out 2 rows with no level.", "Left out 30 rows with no answer."]


BLOCKS = "block,cue,level,response\n" + "".join(
    f"{block},{cue},{level},{answer}\n"
    for block, cue in (("1.0", "near"), ("2", "Far"), ("10", "a|b"))
    for level, answer in TRIALS
)


@pytest.mark.parametrize(
    ("where", "blocks"),
    [
        ("block=1", ["1.0"]),
        ("Block > 1", ["2", "10"]),
        ("cue!=far", ["1.0", "10"]),
        ("cue=near|far", ["1.0", "2"]),
        ("cue=a|b", ["10"]),
        (["block>=2", "block<=9,5"], ["2"]),
        ({"block": [2, 10], "cue": "Far"}, ["2"]),
    ],
)
def test_where_chooses_rows_and_counts_the_rest(read, where, blocks):
    results = read(BLOCKS, by="block", where=where)
    assert [result.group["block"] for result in results] == blocks
    assert results[0].warnings == [f"Left out {90 - 30 * len(blocks)} rows outside --where."]


def test_rows_outside_where_may_hold_anything(read):
    assert read(BLOCKS + "3,notes,n.b.,later\n", where="block=1")[0].n_trials == 30


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("cue!=nera", "has 'nera' under 'cue'. It holds 'Far'"),
        ("cue=near|fra", "has 'fra' under 'cue'"),
        ("blok=1", "no column 'blok'.*--where; did you mean 'block'"),
        ("cue>1", "line 2, column 'cue': 'near' is not a number"),
        ("block>first", "needs a number"),
        ("print(1)", "Write COL=VALUE"),
        ("block>99", "only rows outside --where"),
    ],
)
def test_a_mistaken_where_is_named(read, where, message):
    with pytest.raises(DataError, match=message):
        read(BLOCKS, where=where)


def numbered(who, first=0):
    """One person's trials. Their answers are like everyone's; their times are their own."""
    table = pd.DataFrame(TRIALS, columns=["level", "response"])
    return table.assign(who=who, rt=[round(0.5 + (first + k) / 1000, 3) for k in range(30)])


def test_many_files_are_told_apart_by_a_column_or_by_their_names(tmp_path):
    numbered("A").to_csv(tmp_path / "a.csv", index=False)
    numbered("B", 30).to_excel(tmp_path / "b.xlsx", index=False)
    (tmp_path / "~$b.xlsx").write_text("an open workbook's lock")
    for given in (tmp_path, tmp_path / "[ab].*"):
        results = fit(given, participant="who", **OPTIONS)
        assert [result.group for result in results] == [{"participant": who} for who in "AB"]
    assert len(fit(tmp_path, participant="file", **OPTIONS)) == 2
    assert "Pooled from 2 tables" in fit(tmp_path, **OPTIONS)[0].warnings[0]
    with pytest.raises(DataError, match=r"no column 'subject'.*--participant"):
        fit(tmp_path, participant="subject")


COPIES = {
    "another format": lambda table, path: table.to_excel(path, index=False, engine="openpyxl"),
    "another locale": lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False),
    "sorted": lambda table, path: table.sort_values("response").to_csv(path, index=False),
    "a backup made halfway": lambda table, path: table[:15].to_csv(path, index=False),
    "one more column": lambda table, path: table.assign(note="x").to_csv(path, index=False),
    "merged": lambda table, path: pd.concat([numbered("B", 30), table]).to_csv(path),
}


@pytest.mark.parametrize("form", COPIES)
def test_the_same_trials_twice_are_reported_not_pooled(tmp_path, form):
    numbered("A").to_csv(tmp_path / "first.csv", index=False)
    COPIES[form](numbered("A"), tmp_path / "second.xlsx")
    result = fit(tmp_path, participant="who", **OPTIONS)[0]
    assert result.n_trials == 30
    assert "count once" in " ".join(result.warnings)


def test_a_table_joined_to_itself_counts_once_but_a_second_session_is_pooled():
    (doubled,) = fit(pd.concat([numbered("A")] * 2), **OPTIONS)
    assert doubled.n_trials == 30
    assert "repeat earlier ones" in doubled.warnings[0]
    (pooled,) = fit([numbered("A"), numbered("A", 30)], participant="who", **OPTIONS)
    assert (pooled.n_trials, pooled.warnings) == (60, [])


def test_every_row_is_read_from_the_columns_that_are_named():
    table = pd.DataFrame(
        {"who": "007", "size": ["0,5", "", "2"], "Said": ["yes", "no", "no"], "level": "hard"}
    )
    data = read_data(table, level="size", response="said", participant="who")
    assert [trial.left_out for trial in data.trials] == ["", "with no level", ""]
    (group,) = data.groups
    assert group.key == {"participant": "007"}
    assert [(trial.level, trial.yes) for trial in group.trials] == [(0.5, 1), (2, 0)]
