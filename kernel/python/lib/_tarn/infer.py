"""The types that PySpark gives to Python's values."""

from __future__ import annotations

import datetime as dt
import decimal
import functools
from collections.abc import Iterable
from typing import Any

from pyspark.errors import PySparkTypeError, PySparkValueError
from pyspark.sql import types as t

from _tarn.values import plain

# A subclass stands before its base: bool before int, datetime before date.
_SCALARS: list[tuple[Any, t.DataType]] = [
    (type(None), t.NullType()),
    (str, t.StringType()),
    (bool, t.BooleanType()),
    (int, t.LongType()),
    (float, t.DoubleType()),
    (decimal.Decimal, t.DecimalType(38, 18)),
    (dt.datetime, t.TimestampType()),
    (dt.date, t.DateType()),
    (dt.timedelta, t.DayTimeIntervalType()),
    ((bytes, bytearray), t.BinaryType()),
    (t.VariantVal, t.VariantType()),
]
_SCALAR_CLASSES = {kind for kind, _ in _SCALARS}


def scalar_type(value: Any) -> t.DataType | None:
    return next((kind for accepted, kind in _SCALARS if isinstance(value, accepted)), None)


def literal_type(value: Any) -> t.DataType:
    kind = scalar_type(value)
    if kind is None:
        raise PySparkTypeError(f"A {type(value).__name__} cannot be a literal.", "UNSUPPORTED_FEATURE.LITERAL_TYPE")
    if isinstance(kind, t.LongType) and -(1 << 31) <= value < 1 << 31:
        return t.IntegerType()
    if isinstance(kind, t.DecimalType) and value.is_finite():
        _, digits, exponent = value.as_tuple()
        return t.DecimalType(max(len(digits) + max(exponent, 0), -exponent), max(-exponent, 0))
    return kind


def value_type(value: Any) -> t.DataType:
    value = plain(value)
    if kind := scalar_type(value):
        return kind
    if isinstance(value, list):
        return t.ArrayType(_common(value))
    if isinstance(value, dict):
        return t.MapType(_common(value.keys()), _common(value.values()))
    return row_type(value, [])


def _common(values: Iterable[Any]) -> t.DataType:
    nothing: t.DataType = t.NullType()
    return functools.reduce(merge, map(value_type, values), nothing)


def row_type(row: Any, names: list[str]) -> t.StructType:
    items: Iterable[tuple[str, Any]]
    if isinstance(row, (tuple, list)):
        own = getattr(row, "__fields__", None) or getattr(row, "_fields", None)
        numbered = [*names, *(f"_{i + 1}" for i in range(len(names), len(row)))]
        items = zip(own or numbered, row, strict=False)
    elif isinstance(row, dict) or hasattr(row, "__dict__"):
        items = sorted((row if isinstance(row, dict) else vars(row)).items())
    else:
        raise PySparkTypeError(
            f"Can not infer schema for type: `{type(row).__name__}`.", "CANNOT_INFER_SCHEMA_FOR_TYPE"
        )
    return t.StructType([t.StructField(name, value_type(value)) for name, value in items])


def merge(a: t.DataType, b: t.DataType) -> t.DataType:
    if a == b or isinstance(b, t.NullType):
        return a
    if isinstance(a, t.NullType):
        return b
    if isinstance(a, t.StructType) and isinstance(b, t.StructType):
        return _merge_structs(a, b)
    if isinstance(a, t.ArrayType) and isinstance(b, t.ArrayType):
        return t.ArrayType(merge(a.elementType, b.elementType))
    if isinstance(a, t.MapType) and isinstance(b, t.MapType):
        return t.MapType(merge(a.keyType, b.keyType), merge(a.valueType, b.valueType))
    if isinstance(a, t.AtomicType) and isinstance(b, t.AtomicType) and t.StringType() in (a, b):
        return t.StringType()
    raise PySparkTypeError(f"Can not merge type `{type(a).__name__}` and `{type(b).__name__}`.", "CANNOT_MERGE_TYPE")


def _merge_structs(a: t.StructType, b: t.StructType) -> t.StructType:
    if a.names == b.names:
        return t.StructType([t.StructField(x.name, merge(x.dataType, y.dataType)) for x, y in zip(a, b, strict=True)])
    merged = {field.name: field.dataType for field in a}
    for field in b:
        merged[field.name] = merge(merged.get(field.name, t.NullType()), field.dataType)
    return t.StructType([t.StructField(name, kind) for name, kind in merged.items()])


def _undecided(kind: t.DataType) -> bool:
    if isinstance(kind, t.StructType):
        return any(_undecided(field.dataType) for field in kind)
    if isinstance(kind, t.ArrayType):
        return _undecided(kind.elementType)
    if isinstance(kind, t.MapType):
        return _undecided(kind.keyType) or _undecided(kind.valueType)
    return isinstance(kind, t.NullType)


def _shape(value: Any) -> Any:
    """What decides a value's type, in a form that is quick to make and to compare."""
    kind = type(value)
    if kind in _SCALAR_CLASSES:
        return kind
    if isinstance(value, dict):
        return kind, tuple(value), tuple(map(_shape, value.values()))
    if isinstance(value, (tuple, list)):
        return kind, tuple(getattr(value, "__fields__", ())), tuple(map(_shape, value))
    return kind if scalar_type(value) else object()


def _one_of_each_shape(rows: list[Any]) -> Iterable[Any]:
    return {_shape(row): row for row in rows}.values()


def schema_of(rows: list[Any], names: list[str]) -> t.StructType:
    if not rows:
        raise PySparkValueError("Can not infer schema from an empty dataset.", "CANNOT_INFER_EMPTY_SCHEMA")
    schema = functools.reduce(_merge_structs, (row_type(row, names) for row in _one_of_each_shape(rows)))
    for field in schema:
        if _undecided(field.dataType):
            raise PySparkValueError(
                f"The type of `{field.name}` cannot be inferred, since it is always None. Give a schema.",
                "CANNOT_DETERMINE_TYPE",
            )
    if len(names) > len(schema):
        raise PySparkValueError(f"There are {len(names)} names for {len(schema)} columns.", "AXIS_LENGTH_MISMATCH")
    return schema
