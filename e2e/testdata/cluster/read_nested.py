"""Checks through PyIceberg the table that Spark wrote for nested.sql, by field id alone."""

import datetime as dt
import sys

import pyarrow.parquet as pq
from pyiceberg.catalog import load_catalog
from pyiceberg.expressions import EqualTo
from pyiceberg.io.pyarrow import pyarrow_to_schema

table = load_catalog("spark_catalog", type="sql", uri=f"sqlite:///{sys.argv[1]}").load_table("default.nested")
scan = table.scan(EqualTo("id", 1))
rows = scan.to_arrow().to_pylist()
at = dt.datetime(1970, 1, 1, microsecond=2, tzinfo=dt.timezone.utc)
assert rows == [{"id": 1, "at": at, "boxes": [("k", [{"w": 1, "tags": ["x"]}])]}], rows

(task,) = scan.plan_files()
written = pyarrow_to_schema(pq.read_schema(task.file.file_path.removeprefix("file://")))
for name in table.schema().column_names:
    assert written.find_field(name).field_id == table.schema().find_field(name).field_id, name
