"""Tables of examples, read from CSV and TSV files as spreadsheets save them."""

from synth_engine.tables.sheet import Sheet, read_sheet
from synth_engine.tables.table import Table, make_table, read_table

__all__ = ["Sheet", "Table", "make_table", "read_sheet", "read_table"]
