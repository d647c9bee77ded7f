"""Modules that programs often import and Tarn lacks. Their names import, and refuse when they are used."""

from __future__ import annotations

import builtins
import importlib.abc
import importlib.machinery
import types
from typing import Any

import pyspark
import pyspark.errors
import pyspark.sql.session

from _tarn.refusals import placeholder

_LACKING = {
    "delta": "DeltaTable configure_spark_with_delta_pip",
    "delta.tables": "DeltaTable",
    "pyspark.ml": "Pipeline PipelineModel",
    "pyspark.pandas": "DataFrame Series from_pandas read_csv",
    "pyspark.rdd": "RDD",
    "pyspark.sql.avro": "",
    "pyspark.sql.avro.functions": "from_avro to_avro",
    "pyspark.sql.context": "SQLContext",
    "pyspark.sql.datasource": "DataSource DataSourceReader DataSourceStreamReader InputPartition",
    "pyspark.sql.protobuf": "",
    "pyspark.sql.protobuf.functions": "from_protobuf to_protobuf",
    "pyspark.sql.streaming": "DataStreamWriter StreamingQuery StreamingQueryListener StatefulProcessor",
    "pyspark.sql.streaming.state": "GroupState GroupStateTimeout",
}
_ERRORS = " ".join(name for name in dir(pyspark.errors) if name.endswith(("Exception", "Error")))
# Further homes of names that Tarn has.
_ELSEWHERE: dict[str, tuple[Any, str]] = {
    "databricks.sdk": (builtins, ""),
    "databricks.sdk.runtime": (builtins, "spark dbutils display displayHTML sc sqlContext sql table udf getArgument"),
    "pyspark.conf": (pyspark, "SparkConf"),
    "pyspark.context": (pyspark, "SparkContext"),
    "pyspark.broadcast": (pyspark.sql.session, "Broadcast"),
    **{
        f"pyspark.errors.exceptions{part}": (pyspark.errors, _ERRORS) for part in ("", ".base", ".captured", ".connect")
    },
    "pyspark.sql.streaming": (pyspark.sql, "DataStreamReader"),
    "pyspark.storagelevel": (pyspark, "StorageLevel"),
}


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Stands last among the finders, so an installed package of the same name wins."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        known = fullname in _LACKING or fullname in _ELSEWHERE
        return importlib.machinery.ModuleSpec(fullname, self, is_package=True) if known else None

    def exec_module(self, module: types.ModuleType) -> None:
        for name in _LACKING.get(module.__name__, "").split():
            setattr(module, name, placeholder(f"{module.__name__}.{name}"))
        home, names = _ELSEWHERE.get(module.__name__, (None, ""))
        for name in names.split():
            setattr(module, name, getattr(home, name))
