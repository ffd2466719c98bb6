"""Tables of examples, read from CSV files and workbooks as people save them."""

from synth_engine.tables.sheet import Sheet, read_sheet
from synth_engine.tables.table import Examples, Table, make_table, read_table

__all__ = ["Examples", "Sheet", "Table", "make_table", "read_sheet", "read_table"]
