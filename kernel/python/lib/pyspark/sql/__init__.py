"""DataFrames. The classes load on first use, because the bridge itself imports pyspark.sql.types."""

from __future__ import annotations

import importlib
from typing import Any

_HOMES = {
    "Catalog": "catalog",
    "Column": "column",
    "DataFrame": "dataframe",
    "DataFrameNaFunctions": "missing",
    "DataFrameReader": "readwriter",
    "DataFrameStatFunctions": "statistics",
    "DataFrameWriter": "writer",
    "DataFrameWriterV2": "writer",
    "DataStreamReader": "readwriter",
    "GroupedData": "group",
    "HiveContext": "context",
    "Observation": "observation",
    "Row": "types",
    "SQLContext": "context",
    "SparkSession": "session",
    "UDFRegistration": "udf",
    "VariantVal": "types",
    "Window": "window",
    "WindowSpec": "window",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"Tarn's pyspark.sql has no `{name}`.")
    return getattr(importlib.import_module(f"pyspark.sql.{_HOMES[name]}"), name)
