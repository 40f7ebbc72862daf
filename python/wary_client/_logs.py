"""Writes frames and arrays as logs, so that one reader screens and resamples all."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ._process import InputError, log


def write_logs(
    folder: str, data: Any, names: list[str], decimal: str, timed: bool
) -> tuple[list[str], bool]:
    """Return the logs' paths, and whether they are arrays of the named variables.

    `timed` says that the problem names a column of times or of episodes.
    """
    several = _is_several(data)
    paths, bare = [], set()
    for i, one in enumerate(data if several else [data]):
        if isinstance(one, (str, os.PathLike)):
            paths.append(os.path.abspath(one))
            bare.add(False)
            continue
        label = f"data[{i}]" if several else "data"
        paths.append(os.path.join(folder, label))
        columns, is_array = _columns(label, one, names, timed)
        bare.add(is_array)
        _write(paths[-1], columns, decimal)
    if len(bare) > 1:
        raise InputError("data mixes arrays with logs that have headings")
    return paths, True in bare


def _is_several(data: Any) -> bool:
    if getattr(data, "ndim", 0) == 3:
        return True
    if not isinstance(data, (list, tuple)) or not data:
        return False
    if isinstance(data[0], (str, os.PathLike, Mapping)):
        return True
    import numpy as np

    return np.ndim(data[0]) == 2


def _columns(
    label: str, data: Any, names: list[str], timed: bool
) -> tuple[list[tuple[str, Any]], bool]:
    if hasattr(data, "reset_index"):
        return _frame(label, data, timed), False
    if isinstance(data, Mapping):
        lengths = {name: len(column) for name, column in data.items()}
        if len(set(lengths.values())) > 1:
            raise InputError(f"{label}: the columns differ in length: {lengths}")
        return list(data.items()), False
    import numpy as np

    array = np.asarray(data)
    if array.dtype.names:
        return [(name, array[name]) for name in array.dtype.names], False
    if array.ndim != 2 or array.shape[1] != len(names):
        raise InputError(
            f"{label} has the shape {array.shape}; "
            f"give rows with a column for each of {', '.join(names)}"
        )
    return list(zip(names, array.astype(float).T)), True


def _frame(label: str, frame: Any, timed: bool) -> list[tuple[str, Any]]:
    import numpy as np

    index = frame.index.get_level_values(-1)
    if index.name is None and index.dtype.kind in "mM":
        frame = frame.rename_axis([*frame.index.names[:-1], "time"])
    named = [i for i, name in enumerate(frame.index.names) if name is not None]
    frame = frame.reset_index(named, allow_duplicates=True)
    timed = timed or any(dtype.kind in "mM" for dtype in frame.dtypes)
    if not timed and index.dtype.kind in "iu" and len(np.unique(np.diff(index))) > 1:
        log.warning(
            "%s: the index jumps, as if rows had been dropped or frames joined, and "
            "without times they count as a step apart; set log.time, or give a list "
            "of the unbroken parts",
            label,
        )
    columns = []
    for name, column in frame.items():
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        columns.append((name, column.astype(object).where(column.notna(), None)))
    return columns


def _write(path: str, columns: list[tuple[str, Any]], decimal: str) -> None:
    def cells(column: Any) -> Iterable[str]:
        is_numbers = getattr(getattr(column, "dtype", None), "kind", "") in ("f", "b")
        for value in column.tolist() if is_numbers else column:
            if isinstance(value, float):
                yield repr(float(value)).replace(".", decimal)
            else:  # a row of empty cells would be skipped, and leave no gap
                yield "nan" if value is None else str(value)

    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter="," if decimal == "." else ";")
        writer.writerow(name for name, _ in columns)
        writer.writerows(zip(*(cells(column) for _, column in columns)))
