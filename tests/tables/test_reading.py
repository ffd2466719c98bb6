import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine import limits
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.tables import make_table, read_sheet, read_table
from synth_engine.tables.numbers import parse_number, parse_numbers
from synth_engine.tables.sheet import BATCH_CELLS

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
        ("x,y\n1,2\n3\n5,6", "row 3, column y: the cell is empty"),
        ("x,y\n1,2\nNaN,4\n5,6", "row 3, column x: 'NaN'"),
        ("x,y\n1,2\n1e999,4\n5,6", "row 3, column x: '1e999'"),
        ("x,y\n1,2\n1_0,4\n5,6", "row 3, column x: '1_0'"),
        ("x,y\n1,2\n\nnote\n5,6\n7,8", "row 4, column y: the cell is empty"),
        ("x,y\n1,2\n3,4,5\n6,7", "row 3 has more cells than the 2"),
        ('x,y,note\n1,2,a\n3,4,"big\n5,6,a\n', 'row 3 opens a " that is never closed'),
        ("x,y\n" + "1,a\n" * 300 + "2,b\0\n", "is not text"),
        ("x;y\n1,5;2\n2,5;3\n3.5;4", "row 4, column x: '3.5' does not use this file's decimal"),
        ("x;y\n1.234;2\n5;6", "row 2, column x: 1.234 may have a decimal mark or a thousands"),
        ("x,y\n1,2\n3,-4e200", "row 3, column y: -4e+200 is beyond ±1e+18"),
        ("1,2\n3,4\n", "has no header"),
        ("a,b\n1,2\n3,4", "has no column 'y'. Its columns are a, b."),
        ("x y\n1 2\n3 4", "has one column"),
        ("x,y\n", "has a header but no rows"),
        ("x,y\n1,2", "has one row"),
        ("\n\n", "is empty"),
        ("x,y\nann,1\nbob,2", "no column to use as an input (x: text that differs in every row)"),
        (b"PK\x03\x04rest", "Save the sheet as CSV"),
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


@given(st.lists(st.floats(-1e18, 1e18), min_size=2, max_size=8))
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
