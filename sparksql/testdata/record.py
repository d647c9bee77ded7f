"""Record Spark's answers to SQL conformance cases.

Usage: record.py FIXTURES.sql CASES.jsonl...

Each case needs "id" and "sql", and may set "ordered" and "conf". Each file is
rewritten with the columns and rows, or the error condition, that Spark gives.
If any of its cases cannot be recorded, the file is left as it was.
"""

import json
import math
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession
from pyspark.sql import types as T

Case = dict[str, Any]

PLAIN = (T.BooleanType, T.IntegralType, T.StringType, T.CharType, T.VarcharType)


class Unrecordable(Exception):
    """The result has no form in the case format."""


@contextmanager
def start_spark() -> Iterator[SparkSession]:
    """Run a single-threaded Spark in UTC with its default ANSI mode."""
    with (
        tempfile.TemporaryDirectory() as warehouse,
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.shuffle.partitions", "1")
        .config("spark.sql.warehouse.dir", warehouse)
        .getOrCreate() as spark,
    ):
        spark.sparkContext.setLogLevel("OFF")
        PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
        yield spark


def supported(kind: T.DataType) -> bool:
    """Report whether the format can hold a type: no interval, variant, time or void."""
    match kind:
        case T.ArrayType():
            return supported(kind.elementType)
        case T.MapType():
            return supported(kind.keyType) and supported(kind.valueType)
        case T.StructType():
            unique = len(set(kind.names)) == len(kind.names)
            return unique and all(supported(f.dataType) for f in kind)
    others = (T.FractionalType, T.BinaryType, T.DateType, T.TimestampType, T.TimestampNTZType)
    return isinstance(kind, PLAIN + others)


def encode(value: Any, kind: T.DataType, zone: tzinfo) -> Any:
    """Turn a value into its JSON form. A timestamp is shown in the zone."""
    if value is None or isinstance(kind, PLAIN):
        return value
    match kind:
        case T.FloatType() | T.DoubleType() if not math.isfinite(value):
            return json.dumps(value)  # NaN, Infinity or -Infinity
        case T.FloatType():
            return float(str(np.float32(value)))  # shortest digits that round-trip in 32 bits
        case T.DoubleType():
            return value
        case T.DecimalType():
            return f"{value:.{kind.scale}f}"
        case T.DateType():
            return value.isoformat()
        case T.TimestampType():
            return value.astimezone(zone).replace(tzinfo=None).isoformat(" ", "microseconds")
        case T.TimestampNTZType():
            return value.isoformat(" ", "microseconds")
        case T.BinaryType():
            return value.hex()
        case T.ArrayType():
            return [encode(v, kind.elementType, zone) for v in value]
        case T.MapType():
            return [[encode(k, kind.keyType, zone), encode(v, kind.valueType, zone)] for k, v in value]
        case T.StructType():
            return {f.name: encode(value[f.name], f.dataType, zone) for f in kind}
    raise Unrecordable(kind.simpleString())


def condition(error: PySparkException | Py4JJavaError) -> str:
    """Name an error's condition, looking through the wrappers of a failed job."""
    if isinstance(error, PySparkException):
        if name := error.getCondition():
            return str(name)
    else:
        cause = error.java_exception
        while cause is not None:
            if "getCondition" in dir(cause) and (name := cause.getCondition()):
                return str(name)
            cause = cause.getCause()
    raise Unrecordable(f"error without a condition: {error}") from error


@contextmanager
def configured(spark: SparkSession, conf: dict[str, str]) -> Iterator[None]:
    """Apply a case's settings, and put the old ones back afterwards."""
    before = {key: spark.conf.get(key) for key in conf}
    for key, value in conf.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, old in before.items():
            spark.conf.set(key, str(old))


def zone_of(case: Case) -> tzinfo:
    """Find a case's time zone, which is a region or an offset such as +05:30."""
    name = case.get("conf", {}).get("spark.sql.session.timeZone", "UTC")
    offset = datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else None
    return offset or ZoneInfo(name)


def record(spark: SparkSession, case: Case) -> Case:
    """Run one case and return it with Spark's answer."""
    head = {key: case[key] for key in ("id", "sql", "conf", "names") if key in case}
    zone = zone_of(case)
    try:
        frame = spark.sql(case["sql"])
        fields = frame.schema.fields
        if not all(supported(f.dataType) for f in fields):
            raise Unrecordable(frame.schema.simpleString())
        table = frame.toArrow()  # unlike collect(), keeps map entries in stored order
        columns = [
            [encode(v, f.dataType, zone) for v in column.to_pylist()]
            for f, column in zip(fields, table.columns, strict=True)
        ]
    except (PySparkException, Py4JJavaError) as error:
        return head | {"error": condition(error)}
    except (OverflowError, UnicodeDecodeError) as error:  # year beyond 1-9999, invalid UTF-8
        raise Unrecordable(str(error)) from error
    return head | {
        "ordered": case.get("ordered", False),
        "columns": [{"name": f.name, "type": f.dataType.simpleString()} for f in fields],
        "rows": [list(row) for row in zip(*columns, strict=True)],
    }


def load_fixtures(spark: SparkSession, script: str) -> None:
    """Run each statement; a statement ends with a semicolon at the end of a line."""
    for statement in re.split(r";\s*$", script, flags=re.MULTILINE):
        if statement.strip():
            spark.sql(statement)


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """Write one JSON object per line."""
    lines = (json.dumps(c, ensure_ascii=False, allow_nan=False, separators=(",", ":")) for c in cases)
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")


def record_file(spark: SparkSession, path: Path) -> None:
    with path.open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines if line.strip()]
    recorded = []
    for case in cases:
        try:
            with configured(spark, case.get("conf", {})):
                recorded.append(record(spark, case))
        except Unrecordable as error:
            sys.exit(f"{case['id']}: cannot be recorded: {error}")
    write_cases(path, recorded)


def main(fixtures: Path, paths: list[Path]) -> None:
    with start_spark() as spark:
        load_fixtures(spark, fixtures.read_text(encoding="utf-8"))
        for path in paths:
            record_file(spark, path)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
