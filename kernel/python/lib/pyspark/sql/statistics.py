"""DataFrame.stat, describe and summary."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from _tarn.tree import Node

from pyspark.errors import IllegalArgumentException, PySparkValueError
from pyspark.sql.column import Column, call, literal, named
from pyspark.sql.types import NumericType, StringType, StructField

if TYPE_CHECKING:
    from pyspark.sql.dataframe import DataFrame

_SUMMARY = ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"]


def _apply(function: str, *args: Any, **modifiers: Any) -> Column:
    return Column(call(function, *map(literal, args), **modifiers))


class DataFrameStatFunctions:
    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def _value(self, aggregate: Column) -> Any:
        return self.df.agg(aggregate).collect()[0][0]

    def _doubles(self, *names: str) -> list[Column]:
        return [_apply("coalesce", self.df[name].cast("double"), 0.0) for name in names]

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        if method not in (None, "pearson"):
            raise PySparkValueError("The only method is 'pearson'.", "VALUE_NOT_PEARSON")
        result = self._value(_apply("corr", *self._doubles(col1, col2)))
        return math.nan if result is None else float(result)

    def cov(self, col1: str, col2: str) -> float:
        return float(self._value(_apply("covar_samp", *self._doubles(col1, col2))) or 0.0)

    def approxQuantile(self, col: Any, probabilities: Sequence[float], relativeError: float) -> list[Any]:
        if not isinstance(col, str):
            return [self.approxQuantile(name, probabilities, relativeError) for name in col]
        numbers = _apply("nanvl", self.df[col].cast("double"), Column(literal(None)).cast("double"))
        accuracy = math.ceil(1 / max(relativeError, 1e-9))
        return list(self._value(_apply("percentile_approx", numbers, list(map(float, probabilities)), accuracy)) or [])

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        rows, columns = (_apply("coalesce", self.df[name].cast("string"), "null") for name in (col1, col2))
        pairs = self.df.select(rows.alias("row"), columns.alias("column"))
        counts = pairs.groupBy("row").pivot("column").count().fillna(0)
        return counts.toDF(f"{col1}_{col2}", *counts.columns[1:])

    def sampleBy(self, col: Any, fractions: dict[Any, float], seed: int | None = None) -> DataFrame:
        if not all(0 <= fraction <= 1 for fraction in fractions.values()):
            raise IllegalArgumentException("The fractions must be from 0.0 to 1.0.")
        stratum, share = Column(named(col)), Column(literal(0.0))
        for key, fraction in fractions.items():
            share = _apply("if", stratum.eqNullSafe(key), float(fraction), share)
        return self.df.filter(_apply("rand", *([] if seed is None else [seed])) < share)

    def _summary(self, statistics: list[str]) -> DataFrame:
        fields = [field for field in self.df.schema if isinstance(field.dataType, (NumericType, StringType))]
        rows = [
            _apply("struct", name, *(self._statistic(name, field).cast("string") for field in fields))
            for name in statistics or _SUMMARY
        ]
        table = self.df.agg(_apply("array", *rows).alias("rows")).selectExpr("inline(rows)")
        return table.toDF("summary", *(field.name for field in fields))

    def _statistic(self, name: str, field: StructField) -> Column:
        column = self.df._column(field.name)
        number = column.try_cast("double") if isinstance(field.dataType, StringType) else column
        name = name.lower()
        if name in ("count", "min", "max", "approx_count_distinct"):
            return _apply(name, column)
        if name in ("mean", "stddev"):
            return _apply(name, number)
        if name == "count_distinct":
            return Column(Node("Call", Name=["count"], Args=[column._node], Distinct=True))
        if re.fullmatch(r"\d+(\.\d+)?%", name):
            return _apply("percentile_approx", number, float(name[:-1]) / 100)
        raise IllegalArgumentException(f"`{name}` is not a statistic.")
