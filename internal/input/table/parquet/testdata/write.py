"""Write types.parquet with pyarrow, so that the reader is tested on another's file."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

stamps = [datetime(1970, 1, 2, 0, 0, s, 250_000, UTC) for s in range(3)]
table = pa.table(
    {
        "ns": pa.array(stamps, pa.timestamp("ns", "Europe/Paris")),
        "ms": pa.array(stamps, pa.timestamp("ms")),
        "date": [date(1970, 1, d) for d in (1, 2, 3)],
        "clock": pa.array([time(1, 0, s) for s in range(3)], pa.time32("ms")),
        "double": [1.234, None, -2e-9],
        "single": pa.array([21.97, 0, None], pa.float32()),
        "half": pa.array([1.5, -0.25, 0], pa.float32()).cast(pa.float16()),
        "decimal": [Decimal("1.50"), Decimal("-2.25"), None],
        "unsigned": pa.array([1, 2, 4_000_000_000], pa.uint32()),
        "list": [[1, 2], [], [3]],
        "on": [True, False, True],
        "pose": [{"x": 1}, None, {"x": 3}],
        "text": pa.array(["70 %", "70 %", "5 %"]).dictionary_encode(),
    }
)
pq.write_table(
    table,
    Path(__file__).with_name("types.parquet"),
    row_group_size=2,
    store_schema=False,
    write_statistics=False,
)
