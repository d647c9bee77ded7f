"""To and from pandas, which is imported only when it is used."""

from __future__ import annotations

import importlib
from typing import Any

from pyspark.errors import PySparkImportError
from pyspark.sql import types as t

# The dtype of a column without NULLs, and with them.
_DTYPES: dict[type, tuple[str, str]] = {
    t.BooleanType: ("bool", "object"),
    t.ByteType: ("int8", "float64"),
    t.ShortType: ("int16", "float64"),
    t.IntegerType: ("int32", "float64"),
    t.LongType: ("int64", "float64"),
    t.FloatType: ("float32", "float32"),
    t.DoubleType: ("float64", "float64"),
    t.TimestampType: ("datetime64[ns]", "datetime64[ns]"),
    t.TimestampNTZType: ("datetime64[ns]", "datetime64[ns]"),
    t.DayTimeIntervalType: ("timedelta64[ns]", "timedelta64[ns]"),
}


def pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError:
        raise PySparkImportError(
            "This needs pandas. Install it, or set TARN_PYTHON to a Python that has it.", "PACKAGE_NOT_INSTALLED"
        ) from None


def is_frame(data: Any) -> bool:
    return hasattr(type(data), "itertuples")


def to_series(values: list[Any], kind: t.DataType) -> Any:
    dtypes = _DTYPES.get(type(kind), ("object", "object"))
    return pandas().Series(values, dtype=dtypes[None in values])


def to_frame(rows: list[t.Row], schema: t.StructType) -> Any:
    columns = {i: to_series([row[i] for row in rows], field.dataType) for i, field in enumerate(schema)}
    frame = pandas().DataFrame(columns)
    frame.columns = schema.names
    return frame


def from_series(series: Any, kind: t.DataType | None = None) -> list[Any]:
    """Python's own values, with None for the missing ones. Whole numbers are floats in a Series that has gaps."""
    if is_frame(series):
        kinds = [field.dataType for field in kind] if isinstance(kind, t.StructType) else []
        kinds_or_none = [*kinds, *[None] * series.shape[1]]
        return list(
            zip(*(from_series(series.iloc[:, i], kinds_or_none[i]) for i in range(series.shape[1])), strict=True)
        )
    values = [None if gap else value for value, gap in zip(series.tolist(), series.isna().tolist(), strict=True)]
    if isinstance(kind, t.IntegralType):
        return [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    if isinstance(kind, (t.FloatType, t.DoubleType)):
        return [float(value) if isinstance(value, int) else value for value in values]
    return values
