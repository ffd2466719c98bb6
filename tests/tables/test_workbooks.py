import io
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.reading import read_transitions
from synth_engine.tables import make_table, read_sheet

ROWS = [["Trial 7"], [], ["road", "x", "y"], ["wet", 1.234, 1e-27], ["dry", 2, 3], ["wet", 5, 1e30]]


def xlsx(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def ods(**sheets):
    book, file = OpenDocumentSpreadsheet(), io.BytesIO()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(sheet := Table(name=name))
        for values in rows:
            sheet.addElement(row := TableRow())
            for value in values or [""]:
                kind = (
                    {"valuetype": "string"}
                    if isinstance(value, str)
                    else {"valuetype": "float", "value": value}
                )
                row.addElement(cell := TableCell(**kind))
                cell.addElement(P(text=str(value)))
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("save", [xlsx, ods])
def test_a_workbook_gives_its_first_table_and_names_the_other_sheets(save):
    data = save(Cover=[["Report"]], Data=ROWS, Old=[["x", "y"], [8, 9]])
    sheet = read_sheet(data, "book")
    table = make_table(sheet, "y")
    assert table.inputs.tolist() == [[0, 1, 1.234], [1, 0, 2], [0, 1, 5]]
    assert (table.targets.tolist(), sheet.row_numbers.tolist()) == ([1e-27, 3, 1e30], [4, 5, 6])
    assert sheet.notes[0] == "Read the sheet Data, and not Cover, Old."
    assert read_sheet(data, "book", sheet="old").column("y").values.tolist() == [9]
    with pytest.raises(PolicyscopeError, match="Its sheets are Cover, Data, Old"):
        read_sheet(data, "book", sheet="New")


def test_dates_times_and_truths_keep_their_meaning():
    rows = [
        ["day", "moment", "clock", "span", "lit", "y"],
        [date(1970, 1, 11), datetime(2026, 1, 1), time(0, 5), timedelta(hours=30), True, 1.5],
        [date(1971, 1, 1), datetime(2026, 1, 1, 0, 1), time(1), timedelta(seconds=7), False, 2],
    ]
    assert make_table(read_sheet(xlsx(Data=rows), "book"), "y").inputs.tolist() == [
        [10, 1_767_225_600, 300, 108_000, 1],
        [365, 1_767_225_660, 3600, 7, 0],
    ]


def test_a_cell_with_an_error_is_named():
    data = xlsx(Data=[["x", "y"], [1, 2], [3, "#DIV/0!"], [4, 5]])
    with pytest.raises(PolicyscopeError, match="row 3, column y: '#DIV/0!'"):
        make_table(read_sheet(data, "book"), "y")


def test_an_mdp_can_be_a_workbook():
    rows = [["state", "action", "next_state", "reward"], [1, "go", 2, 0.125], [2, "go", 1, 4]]
    read = read_transitions(xlsx(Model=rows), "book")
    assert (read.state_names.tolist(), read.reward.tolist()) == (["1", "2"], [0.125, 4])
