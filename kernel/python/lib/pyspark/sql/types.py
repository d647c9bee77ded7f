"""Spark's data types."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from pyspark.errors import PySparkKeyError, PySparkTypeError, PySparkValueError
from pyspark.sql.row import Row as Row
from pyspark.sql.row import VariantVal as VariantVal
from pyspark.sql.row import named_row as named_row


class DataType:
    _spelling = ""

    @classmethod
    def typeName(cls) -> str:
        return cls.__name__.removesuffix("Type").lower()

    @classmethod
    def fromDDL(cls, ddl: str) -> DataType:
        from _tarn.channel import ask

        return _parse_datatype_json_value(ask("type", text=ddl))

    def simpleString(self) -> str:
        return self._spelling or self.typeName()

    def jsonValue(self) -> Any:
        return self.simpleString() if vars(self) else self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.simpleString())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({','.join(map(repr, vars(self).values()))})"


class NullType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "void"


class AtomicType(DataType):
    """A type that holds no other."""


class NumericType(AtomicType):
    """A number."""


class IntegralType(NumericType):
    """A whole number."""


class FractionalType(NumericType):
    """A number that may have a fraction."""


class StringType(AtomicType):
    def __init__(self, collation: str = "UTF8_BINARY") -> None:
        if collation.upper() != "UTF8_BINARY":
            raise PySparkValueError("Tarn does not support collations other than UTF8_BINARY.", "UNSUPPORTED_FEATURE")


class CharType(AtomicType):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"char({self.length})"


class VarcharType(AtomicType):
    def __init__(self, length: int) -> None:
        self.length = length

    def simpleString(self) -> str:
        return f"varchar({self.length})"


class BinaryType(AtomicType):
    """bytes."""


class BooleanType(AtomicType):
    """bool."""


class DateType(AtomicType):
    """datetime.date."""


class TimestampType(AtomicType):
    """An instant, as a datetime.datetime."""


class TimestampNTZType(AtomicType):
    @classmethod
    def typeName(cls) -> str:
        return "timestamp_ntz"


class VariantType(AtomicType):
    """VariantVal."""


class CalendarIntervalType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "interval"


class FloatType(FractionalType):
    """A 32-bit float."""


class DoubleType(FractionalType):
    """A 64-bit float."""


class ByteType(IntegralType):
    _spelling = "tinyint"


class ShortType(IntegralType):
    _spelling = "smallint"


class IntegerType(IntegralType):
    _spelling = "int"


class LongType(IntegralType):
    _spelling = "bigint"


class DecimalType(FractionalType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision = precision
        self.scale = scale

    def simpleString(self) -> str:
        return f"decimal({self.precision},{self.scale})"


class _IntervalType(AtomicType):
    _units: tuple[str, ...]

    def __init__(self, startField: int | None = None, endField: int | None = None) -> None:
        self.startField = startField or 0
        self.endField = next(end for end in (endField, startField, len(self._units) - 1) if end is not None)

    def simpleString(self) -> str:
        first, last = self._units[self.startField], self._units[self.endField]
        return f"interval {first}" if first == last else f"interval {first} to {last}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.startField}, {self.endField})"


class DayTimeIntervalType(_IntervalType):
    DAY, HOUR, MINUTE, SECOND = range(4)
    _units = ("day", "hour", "minute", "second")


class YearMonthIntervalType(_IntervalType):
    YEAR, MONTH = range(2)
    _units = ("year", "month")


def _checked(kind: Any) -> DataType:
    if not isinstance(kind, DataType):
        raise PySparkTypeError(f"Expected a type such as StringType(), got {kind!r}.", "NOT_DATATYPE")
    return kind


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked(elementType)
        self.containsNull = containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "array", "elementType": self.elementType.jsonValue(), "containsNull": self.containsNull}

    def __repr__(self) -> str:
        return f"ArrayType({self.elementType!r}, {self.containsNull})"


class MapType(DataType):
    def __init__(self, keyType: DataType, valueType: DataType, valueContainsNull: bool = True) -> None:
        self.keyType = _checked(keyType)
        self.valueType = _checked(valueType)
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        parts = {"keyType": self.keyType.jsonValue(), "valueType": self.valueType.jsonValue()}
        return {"type": "map", **parts, "valueContainsNull": self.valueContainsNull}

    def __repr__(self) -> str:
        return f"MapType({self.keyType!r}, {self.valueType!r}, {self.valueContainsNull})"


class StructField(DataType):
    def __init__(
        self, name: str, dataType: DataType, nullable: bool = True, metadata: dict[str, Any] | None = None
    ) -> None:
        self.name = name
        self.dataType = _checked(dataType)
        self.nullable = nullable
        self.metadata = metadata or {}

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructField:
        kind = _parse_datatype_json_value(json["type"])
        return cls(json["name"], kind, json.get("nullable", True), json.get("metadata"))

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> Any:
        kind = self.dataType.jsonValue()
        return {"name": self.name, "type": kind, "nullable": self.nullable, "metadata": self.metadata}

    def __repr__(self) -> str:
        return f"StructField('{self.name}', {self.dataType!r}, {self.nullable})"


class StructType(DataType):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or [])
        if not all(isinstance(field, StructField) for field in self.fields):
            raise PySparkTypeError("A StructType takes a list of StructField.", "NOT_LIST")

    @classmethod
    def fromJson(cls, json: dict[str, Any]) -> StructType:
        return cls([StructField.fromJson(field) for field in json["fields"]])

    def add(
        self,
        field: str | StructField,
        data_type: str | DataType | None = None,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> StructType:
        if isinstance(field, str):
            kind = _parse_datatype_json_value(data_type) if isinstance(data_type, str) else _checked(data_type)
            field = StructField(field, kind, nullable, metadata)
        self.fields.append(field)
        return self

    def fieldNames(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def names(self) -> list[str]:
        return self.fieldNames()

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def jsonValue(self) -> Any:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}

    def toDDL(self) -> str:
        from _tarn.values import fields_ddl

        return fields_ddl(self)

    def treeString(self, maxDepth: int = 1 << 31) -> str:
        return "".join(["root\n", *_tree_lines(self, " |", maxDepth)])

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return StructType(self.fields[key])
        if isinstance(key, int):
            return self.fields[key]
        if key not in self.names:
            raise PySparkKeyError(f"There is no field `{key}`.", "KEY_NOT_EXISTS")
        return self.fields[self.names.index(key)]

    def __repr__(self) -> str:
        return f"StructType({self.fields!r})"


def _tree_lines(kind: DataType, prefix: str, depth: int) -> Iterator[str]:
    parts: list[tuple[str, DataType, str]] = []
    if isinstance(kind, StructType):
        parts = [(field.name, field.dataType, f" (nullable = {field.nullable})") for field in kind]
    elif isinstance(kind, ArrayType):
        parts = [("element", kind.elementType, f" (containsNull = {kind.containsNull})")]
    elif isinstance(kind, MapType):
        parts = [
            ("key", kind.keyType, ""),
            ("value", kind.valueType, f" (valueContainsNull = {kind.valueContainsNull})"),
        ]
    for name, part, note in parts if depth > 0 else []:
        spelled = part.jsonValue()
        note = note.replace("True", "true").replace("False", "false")
        yield f"{prefix}-- {name}: {spelled if isinstance(spelled, str) else part.typeName()}{note}\n"
        yield from _tree_lines(part, prefix + "    |", depth - 1)


_PLAIN: list[DataType] = [
    *(NullType(), StringType(), BinaryType(), BooleanType(), DateType(), TimestampType(), TimestampNTZType()),
    *(VariantType(), CalendarIntervalType(), FloatType(), DoubleType(), ByteType(), ShortType(), IntegerType()),
    *(LongType(), DecimalType()),
    *(DayTimeIntervalType(first, last) for first in range(4) for last in range(first, 4)),
    *(YearMonthIntervalType(first, last) for first in range(2) for last in range(first, 2)),
]
_BY_NAME = {name: kind for kind in _PLAIN for name in (kind.typeName(), kind.simpleString())}


def _parse_datatype_json_value(value: Any) -> DataType:
    if isinstance(value, dict):
        if value["type"] == "struct":
            return StructType.fromJson(value)
        if value["type"] == "array":
            return ArrayType(_parse_datatype_json_value(value["elementType"]), value.get("containsNull", True))
        key, item = (_parse_datatype_json_value(value[part]) for part in ("keyType", "valueType"))
        return MapType(key, item, value.get("valueContainsNull", True))
    if sizes := re.fullmatch(r"decimal\(\s*(\d+)\s*,\s*(\d+)\s*\)", value):
        return DecimalType(int(sizes[1]), int(sizes[2]))
    return _BY_NAME[value] if value in _BY_NAME else DataType.fromDDL(value)


def _parse_datatype_json_string(json_string: str) -> DataType:
    return _parse_datatype_json_value(json.loads(json_string))


_parse_datatype_string = DataType.fromDDL

__all__ = ["Row", "StructField", "VariantVal", *(name for name in dir() if name.endswith("Type") and name[0] != "_")]
