import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine import limits
from synth_engine.api.results import Program
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.programs import read_program
from synth_engine.tables import make_table, read_sheet, read_table
from synth_engine.tables.numbers import parse_number, parse_numbers
from synth_engine.tables.sheet import BATCH_CELLS
from tests.services import shared_file

CLEAN = "speed,côte,y\n1.5,-2,10\n1234.25,0.5,20\n3,4,30\n"


def table(text, target="y", decimal=None, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return make_table(read_sheet(data, "log.csv", decimal=decimal), target, **options)


def names(read):
    return [variable.name for variable in read.signature.inputs]


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped the German way": "speed;côte;y\n1,5;-2;10\n1.234,25;0,5;20\n3;4;30",
    "grouped the English way": 'speed,côte,y\n1.5,(2),$10\n"1,234.25",50%,$20\n3,4,$30',
    "true minus sign": CLEAN.replace("-", "−"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": "Trial 7,,\nExported,2024,\n,,\n" + CLEAN,
    "comment": "# logged at 50 Hz, by the rig\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces and letter case": CLEAN.replace(",", " , ").replace("y", "Y"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "footnote": CLEAN + "\nSource: the rig\n",
    "total": CLEAN + "Total,2.5,60\n",
    "sum and average": CLEAN + "SUM,2.5,60\nAverage:,0.83,20\n",
    "units": CLEAN.replace("y\n", "y\nm/s,°,kg\n"),
    "units in brackets": CLEAN.replace("y\n", "y\n[furlongs],[-],[bales]\n"),
    "one unit": CLEAN.replace("y\n", "y\n,,kg\n"),
    "groups of columns": "Inputs,Inputs,Result\n" + CLEAN,
    "an instrument's details": "Device,XR-200,v2\nRate,50,100\n\n" + CLEAN,
    "details with no gap": "Device,XR-200,v2\nOperator,Ann,lab\n" + CLEAN,
    "a comment among the rows": CLEAN.replace("3,4", "# after lunch\n3,4"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "total in German": CLEAN + "Summe,2.5,60\n",
    "repeated header": CLEAN.replace("3,4", "speed,côte,y\n3,4"),
}


@pytest.mark.parametrize(
    "labels", ["net total net total", "net net total total", "mean sum mean sum"]
)
def test_a_last_row_is_kept_where_its_word_is_a_label(labels):
    rows = [f"{label},{y}" for y, label in enumerate(labels.split(), 5)]
    assert table("\n".join(["kind,y", *rows])).targets.tolist() == [5, 6, 7, 8]


def test_a_last_row_is_kept_where_it_has_other_text():
    read = table("soil,crop,y\npoor,oats,5\npoor,rye,6\naverage,oats,7")
    assert read.targets.tolist() == [5, 6, 7]


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(way):
    read = table(SAVED[way])
    assert names(read) == ["speed", "côte"]
    assert [variable.source for variable in read.signature.inputs] == [0, 1]
    assert read.inputs.tolist() == [[1.5, -2], [1234.25, 0.5], [3, 4]]
    assert read.targets.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nx,y\n1,2\n\n3,oops\n5,6", "log.csv, row 6, column y: 'oops' is not a finite"),
        ("x,y\n1,2\n,4\n5,6", "row 3, column x: the cell is empty"),
        ("x,y\n1,2\nNaN,4\n5,6", "row 3, column x: 'NaN'"),
        ("x,y\n1,2\n1e999,4\n5,6", "row 3, column x: '1e999'"),
        ("x,y\n1,2\n1_0,4\n5,6", "row 3, column x: '1_0'"),
        ("x,y\n1,2\n\nnote\n5,6\n7,8", "row 4, column x: 'note' is not"),
        ("x,y\n1,2\n3,4,5\n6,7", "row 3 has more cells than the 2"),
        ('x,y,note\n1,2,a\n3,4,"big\n5,6,a\n', 'row 3 opens a " that is never closed'),
        ("x,y\n" + "1,a\n" * 300 + "2,b\0\n", "is not text"),
        ("x;y\n1,5;2\n2,5;3\n3.5;4", "row 4, column x: '3.5' does not use this file's decimal"),
        ("x;y\n1.234;2\n5;6", "row 2, column x: 1.234 may have a decimal mark or a thousands"),
        ("x,y\n1,2\n3,-4e200", "row 3, column y: -4e+200 is beyond ±1e+150"),
        ("1,2\n3,4\n", "has no header"),
        ("P0,8,3,24\nP1,6,8,48\nP2,5,7,35\nP3,3,1,3\n", "has no header: row 1 reads as data"),
        ("1,2,3\n2,2,4\n3,5,8\n4,1,5\n", "has no header"),
        ("x\ty\n950\t2\n1.200\t3", "row 3, column x: 1.200 may have a decimal mark"),
        ("x,y\n3 kg,1\n500 g,2\n4 kg,3", "row 3, column x: '500 g' is not a number in kg"),
        ("x,y\n2024-02-28,1\n2024-02-30,2", "row 3, column x: '2024-02-30' is not a date"),
        ("x,y\n01/02/2024,1\n03/02/2024,2", "x: dates such as 01/02/2024, which must be"),
        ("x,y\n1-Mar-24,1\n1-Mar-24,2\n2-Mar-24,3", "x: dates such as 1-Mar-24"),
        ("x,y\n1,wet\n2,Wet", "The target y is 'wet' in every row"),
        ("red,yes\nblue,no\nred,no\nblue,yes", "has no header"),
        ("a,b\n1,2\n3,4", "has no column 'y'. Its columns are a, b."),
        ("x y\n1 2\n3 4", "has one column"),
        ("x,y\n", "has a header but no rows"),
        ("x,y\n1,2", "has one row"),
        ("\n\n", "is empty"),
        ("x,y\nann,1\nbob,2", "no column to use as an input (x: text that differs in every row)"),
        (b"PK\x03\x04rest", "not an .xlsx, .xls or .ods workbook"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "is not text"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(PolicyscopeError) as raised:
        table(text)
    assert message in str(raised.value)


@pytest.mark.parametrize(("decimal", "expected"), [("point", 1.234), ("comma", 1234)])
def test_the_decimal_option_settles_an_ambiguous_file(decimal, expected):
    assert table("x;y\n1.234;2\n5;6", decimal=decimal).inputs[0, 0] == expected


def test_a_decimal_comma_that_first_appears_late_is_still_read():
    read = table("x;y\n" + "1;2\n" * BATCH_CELLS + "1,5;3\n")
    assert (len(read.inputs), read.inputs[-1, 0]) == (BATCH_CELLS + 1, 1.5)


@pytest.mark.parametrize(
    ("cells", "kind", "categories", "targets"),
    [
        (["1", "2.5", "0"], "number", ("y",), [1, 2.5, 0]),
        (["TRUE", "false", "True"], "boolean", ("y",), [1, 0, 1]),
        (["no", "yes", "no"], "boolean", ("y",), [0, 1, 0]),
        (["0", "1", "1"], "boolean", ("y",), [0, 1, 1]),
        (["right", "Left", "left ", "None"], "category", ("Left", "None", "right"), [2, 0, 0, 1]),
        (["2", "0", "1"] * 10, "category", ("0", "1", "2"), [2, 0, 1] * 10),
        (["2", "0", "1"], "number", ("y",), [2, 0, 1]),
    ],
)
def test_the_targets_cells_decide_its_kind(cells, kind, categories, targets):
    read = table("x,y\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))
    assert (read.signature.output.kind, read.signature.output.names) == (kind, categories)
    assert read.targets.tolist() == targets


def test_a_log_that_starts_with_many_rows_of_none_is_still_categories():
    read = table("x,y\n" + "1,None\n" * BATCH_CELLS + "2,left\n")
    assert read.signature.output.names == ("left", "None")


def test_numbers_can_be_read_as_categories():
    read = table("x,y\n1,5\n2,-1\n3,5", kind="category")
    assert (read.signature.output.names, read.targets.tolist()) == (("-1", "5"), [1, 0, 1])


def test_text_inputs_become_indicators_and_the_rest_keep_their_place_in_the_row():
    read = table(",id,y,road,lit,x\n0,a,1.5,wet,yes,7\n1,b,2,dry,no,8\n2,c,3,WET,no,9")
    assert dict(read.left_out).keys() == {"column 1", "id"}
    assert names(read) == ["road_is_dry", "road_is_wet", "lit", "x"]
    assert [variable.source for variable in read.signature.inputs] == [2, 2, 3, 4]
    assert read.inputs.tolist() == [[0, 1, 1, 7], [1, 0, 0, 8], [0, 1, 0, 9]]


@pytest.mark.parametrize("typed", ["wet ice.", "ｗｅｔ ｉｃｅ", "wet  ice", "Wet\u00a0ice"])
def test_a_label_typed_another_way_is_the_same_label(typed):
    read = table(f"road,lit,y\n{typed},yes.,{typed}\ndry,ｎｏ,dry\nwet ice,yes,wet ice\n")
    assert names(read) == ["road_is_dry", "road_is_wet ice", "lit"]
    assert read.inputs.tolist() == [[0, 1, 1], [1, 0, 0], [0, 1, 1]]
    assert (read.signature.output.names, read.targets.tolist()) == (("dry", "wet ice"), [1, 0, 1])


def test_a_quoted_cell_may_hold_a_line_break_and_end_the_file():
    assert table('x,y,note\n1,2,a\n3,4,"two\nlines"').targets.tolist() == [2, 4]


def test_bad_cells_do_not_matter_in_an_ignored_column():
    assert names(table("a,b,y\n1,,2\n3,4,5\n6,7,8", ignore=["B"])) == ["a"]


def test_columns_with_like_names_stay_distinct():
    assert names(table("N,n,a b,a_b,N,y\n1,2,3,4,5,6\n7,8,9,0,1,2")) == [
        "N", "n", "a b", "a_b", "N (2)",
    ]  # fmt: skip


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_ROWS", 2)
    with pytest.raises(LimitError, match="allow 2 rows"):
        table(CLEAN)


def test_a_file_that_is_one_long_line_is_refused_before_it_is_split():
    with pytest.raises(LimitError, match="has a line of over 1 MB"):
        table(str([1.5] * 300_000))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(PolicyscopeError, match=r"Cannot read .*absent\.csv"):
        read_table(tmp_path / "absent.csv", "y")


@given(st.lists(st.floats(-1e150, 1e150), min_size=2, max_size=8))
def test_numbers_are_read_to_the_last_bit(values):
    read = table("x,y\n" + "".join(f"{value!r},7\n" for value in values))
    assert read.inputs[:, 0].tolist() == values


@given(st.text("0123456789.,-+e _nainf", max_size=6), st.sampled_from(".,"))
def test_the_fast_path_reads_a_cell_as_the_plain_one_does(cell, decimal):
    np.testing.assert_equal(parse_numbers([cell], decimal)[0], parse_number(cell, decimal))


@given(
    st.binary(max_size=60)
    | st.text('xy012.,;\t\n\r"-e% ', max_size=60).map(lambda text: f"x,y\n{text}".encode())
)
def test_any_bytes_give_finite_examples_or_a_message(data):
    try:
        read = table(data)
    except PolicyscopeError as error:
        assert "log.csv" in str(error) or "target" in str(error)
    else:
        assert np.isfinite(read.inputs).all() and np.isfinite(read.targets).all()
        assert len(read.inputs) == len(read.targets)


def test_every_skipped_row_is_named():
    text = "Trial 7\n\nx,y\nm,s\n1,10\n# lunch\n2,25\nx,y\n4,30\nTotal,65\n\nSource: the rig"
    assert table(text).notes == (
        "Skipped row 1: above the header.",
        "Skipped row 4: units or remarks under the header.",
        "Skipped row 6: a comment.",
        "Skipped row 8: the header again.",
        "Skipped row 12: a note below the table.",
        "Skipped row 10: the sum of the rows above.",
    )


def test_rows_without_a_target_are_kept_to_be_predicted():
    read = table("x,y\n1,2\n3\n5,6\n7,NA\n8,\n9,1")
    assert (read.inputs.tolist(), read.targets.tolist()) == ([[1], [5], [9]], [2, 6, 1])
    assert read.examples(read.order).inputs.ravel().tolist() == [1, 3, 5, 7, 8, 9]
    assert "rows 3, 5–6, with no target" in read.notes[0]


@pytest.mark.parametrize(
    ("cells", "values", "meaning"),
    [
        (["1970-01-02", "2000-03-01"], [1, 11_017], "days since 1970-01-01"),
        (["01.03.2000", "02.01.1970"], [11_017, 1], "days since"),
        (["3/1/2000", "1/31/1970"], [11_017, 30], "days since"),
        (["1/3/2000", "31/1/1970"], [11_017, 30], "days since"),
        (["2026-01-01T01:00:05+01:00", "1970-01-01"], [1_767_225_605, 0], "seconds since"),
        (["1/13/1970 12:30 AM", "1/1/1970 1:00:00 PM"], [1_038_600, 46_800], "seconds since"),
        (["1 Mar 2000", '"January 2, 1970"'], [11_017, 1], "days since"),
        (["0:05", "1:30"], [5, 90], "1:30 is 90"),
        (["12:30 AM", "1:00 PM"], [30, 780], "1:30 is 90"),
        (["59:30", "1:00:05.5"], [3570, 3605.5], "seconds"),
        (["3 kg", "-4.5kg"], [3, -4.5], "numbers in kg"),
        (["3 bales", "4 bales"], [3, 4], "numbers in bales"),
    ],
)
def test_dates_times_and_amounts_are_numbers_and_the_user_is_told_which(cells, values, meaning):
    read = table("x,y\n" + "".join(f"{cell},7\n" for cell in cells))
    assert read.inputs.ravel().tolist() == values
    assert meaning in read.notes[0]


def test_labels_that_start_with_a_digit_stay_labels():
    assert names(table("x,y\n2WD,1\n4WD,2\n2WD,5")) == ["x_is_2WD", "x_is_4WD"]


def test_letter_case_tells_short_codes_apart_as_classes():
    read = table("x,y\n" + "1,AA\n2,Aa\n3,aa\n" * 2)
    assert read.signature.output.names == ("AA", "Aa", "aa")
    assert read.targets.tolist() == [0, 1, 2] * 2


def test_letter_case_tells_short_codes_apart_as_inputs_and_in_exports():
    read, dsl = table("g,y\n" + "AA,1\nAa,2\naa,3\nbb,4\n" * 2), builtin_dsl("control")
    assert read.inputs[:4].tolist() == np.eye(4).tolist()
    term = read_program("g_is_AA + 2 * g_is_Aa + 3 * g_is_aa + 4 * g_is_bb", read.signature)
    program, exported = Program(term, read.signature, dsl), {}
    exec(program.export(), exported)
    for predict in (program, exported["predict"]):
        assert [predict([cell]) for cell in ("AA", "Aa", " aa", "BB")] == [1, 2, 3, 4]


def test_a_small_count_is_a_number_and_a_numbered_choice_is_not():
    pairs = [(a, b) for a in range(4) for b in range(4)] * 6
    for rule, kind in ((lambda a, b: a + b, "number"), (lambda a, b: (a + b) % 3, "category")):
        read = table("a,b,y\n" + "".join(f"{a},{b},{rule(a, b)}\n" for a, b in pairs))
        assert read.signature.output.kind == kind


@pytest.mark.parametrize(
    ("text", "target", "inputs"),
    [
        ('"a"\t"b"\n"1"\t7\t2\n"2"\t4\t3\n', "b", {"a": [7, 4]}),
        ("a,b\nMazda,7,2\nFiat,4,3\n", "b", {"a": [7, 4]}),
        (",0,1\n0,7,2\n1,4,3\n", "1", {"0": [7, 4]}),
        ("0,1\n0.5,2.5\n1.5,0.25\n2.5,1.5\n", "1", {"0": [0.5, 1.5, 2.5]}),
        ("town,2019,2020\nA,7,2\nB,4,3\nC,5,5", "2020", {"2019": [7, 4, 5]}),
    ],
)
def test_headers_as_r_and_pandas_write_them(text, target, inputs):
    read = table(text, target)
    assert dict(zip(names(read), read.inputs.T.tolist(), strict=True)) == inputs


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        (["скорость", "время"], "cp1251"),
        (["prędkość", "długość"], "cp1250"),
        (["Temp (°C)", "Größe"], "cp1252"),
        (["速度", "時間と距離"], "cp932"),
        (["속도", "거리"], "cp949"),
        (["温度", "湿度"], "gb18030"),
    ],
)
def test_a_windows_file_keeps_its_letters_however_many_numbers_follow(header, encoding):
    read = table((";".join([*header, "y"]) + "\n1,25;33;4" * 500).encode(encoding))
    assert names(read) == header
    assert encoding in read.notes[0]


@pytest.mark.parametrize(
    ("file", "target", "rows", "inputs", "kind"),
    [
        ("subtotal.csv", "cost", 20, ["qty", "price"], "number"),
        ("mean-and-sd.csv", "cost", 20, ["qty", "price"], "number"),
        ("counts.csv", "total", 100, ["a", "b"], "number"),
        ("genotypes.csv", "genotype", 60, ["x"], "category"),
        ("units-row.csv", "dist", 3, ["speed", "time"], "number"),
        ("instrument.csv", "amps", 3, ["time", "volts"], "number"),
        ("r-row-names.tsv", "c", 2, ["a", "b"], "number"),
        ("numbered-columns.csv", "2", 3, ["0", "1"], "number"),
        ("durations.csv", "duration", 200, ["start", "end"], "number"),
        ("timestamps.csv", "time", 60, ["tick"], "number"),
    ],
)
@pytest.mark.published
def test_files_that_were_once_misread(file, target, rows, inputs, kind):
    read = read_table(shared_file(f"cases/tables/{file}"), target)
    assert (len(read.targets), names(read), read.signature.output.kind) == (rows, inputs, kind)
