"""Reading from pandas' tables, whose rows are found by position or by the usual numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from synth_engine.model.reading.stand_ins.asking import item_of, run_on


class _Rows:
    """What a column and a table share. `_rows(key)` picks by position."""

    index: Any

    @property
    def iloc(self) -> Any:
        return _Finder(self, False)

    @property
    def loc(self) -> Any:
        return _Finder(self, True)

    iat, at = iloc, loc

    def _position(self, label: Any) -> Any:
        if not isinstance(label, slice):
            return label - self.index.start
        first = None if label.start is None else self._position(label.start)
        return slice(first, None if label.stop is None else self._position(label.stop) + 1)

    def _index_of(self, rows: Any) -> Any:
        return _Index(self, rows.start or 0)


class _Index:
    def __init__(self, owner: Any, skipped: Any) -> None:
        self.owner, self.skipped = owner, skipped

    @property
    def start(self) -> Any:
        return self.owner.index.start + self.skipped


class _Finder:
    def __init__(self, owner: Any, by_label: bool) -> None:
        self.owner, self.by_label = owner, by_label

    def __getitem__(self, key: Any) -> Any:
        owner, rows = self.owner, key[0] if isinstance(key, tuple) else key
        if isinstance(key, tuple):
            names = key[1] if self.by_label else np.array(range(len(owner.columns)))[key[1]]
            if not self.by_label:
                is_one = np.ndim(names) == 0
                names = owner.columns[names] if is_one else [owner.columns[k] for k in names]
            owner = owner[names]
        return owner._rows(owner._position(rows) if self.by_label else rows)


class _Numbers:
    """What has `values`."""

    values: Any

    def __array__(self) -> Any:
        return self.values

    def __iter__(self) -> Any:
        return self.values

    def __len__(self) -> int:
        return len(self.values)

    def to_numpy(self, dtype: Any = None) -> Any:
        return np.asarray(self.values, dtype)

    def tolist(self) -> Any:
        return self.values.tolist()

    def sum(self) -> Any:
        return np.sum(self.values)

    def mean(self) -> Any:
        return np.mean(self.values)

    def std(self) -> Any:
        return np.std(self.values, ddof=1)

    def min(self) -> Any:
        return np.min(self.values)

    def max(self) -> Any:
        return np.max(self.values)


class Series(_Rows, _Numbers):
    def __getitem__(self, key: Any) -> Any:
        return self._rows(key if isinstance(key, slice) else self._position(key))

    def _rows(self, rows: Any) -> Any:
        if not isinstance(rows, slice):
            return self.values[rows]
        part = Series()
        part.values, part.index = self.values[rows], self._index_of(rows)
        return part


class DataFrame(_Rows):
    @property
    def columns(self) -> Any:
        return run_on(self, list)

    @property
    def values(self) -> Any:
        return np.column_stack([self._column(name).values for name in self.columns])

    def to_numpy(self) -> Any:
        return self.values

    def __len__(self) -> int:
        return len(self._column(self.columns[0]))

    def __getattr__(self, name: str) -> Any:
        if name not in self.columns:
            raise AttributeError
        return self._column(name)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self._rows(key)
        return _Part(self, slice(None), key) if isinstance(key, list) else self._column(key)

    def _column(self, name: Any) -> Any:
        return item_of(self, name)

    def _rows(self, rows: Any) -> Any:
        return (_Part if isinstance(rows, slice) else _Row)(self, rows, self.columns)


class _Part(DataFrame):
    def __init__(self, table: Any, rows: Any, names: Any) -> None:
        self.table, self.rows, self.names, self.index = table, rows, names, table._index_of(rows)

    @property
    def columns(self) -> Any:
        return self.names

    def _column(self, name: Any) -> Any:
        return self.table._column(name)._rows(self.rows)


class _Row(_Numbers):
    def __init__(self, table: Any, row: Any, names: Any) -> None:
        self._table, self._row, self._names = table, row, names

    @property
    def values(self) -> Any:
        return np.array([self[name] for name in self._names])

    @property
    def iloc(self) -> Any:
        return self.values

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, list):
            return _Row(self._table, self._row, key)
        return self._table._column(key).values[self._row]

    def __getattr__(self, name: str) -> Any:
        if name not in self._names:
            raise AttributeError
        return self[name]

    def get(self, name: Any, default: Any = None) -> Any:
        return self[name] if name in self._names else default

    def to_dict(self) -> Any:
        return {name: self[name] for name in self._names}
