"""Row, and the value of a variant."""

from __future__ import annotations

import decimal
import json
from collections.abc import Sequence
from typing import Any

from pyspark.errors import PySparkAttributeError, PySparkRuntimeError, PySparkTypeError, PySparkValueError


class Row(tuple[Any, ...]):
    """A tuple whose values may have names. Row("a", "b") makes a class of rows with those names."""

    __fields__: list[str]

    def __new__(cls, *values: Any, **named: Any) -> Row:
        if values and named:
            raise PySparkValueError("A Row takes values or keywords, not both.", "CANNOT_SET_TOGETHER")
        row = tuple.__new__(cls, values or named.values())
        if named:
            row.__fields__ = list(named)
        return row

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        if not hasattr(self, "__fields__"):
            raise PySparkTypeError("A Row without names cannot become a dict.", "CANNOT_CONVERT_TYPE")
        return dict(zip(self.__fields__, map(_unnest, self) if recursive else self, strict=False))

    def __call__(self, *values: Any) -> Row:
        if len(values) > len(self):
            raise PySparkValueError(f"Expected {len(self)} values, got {len(values)}.", "TOO_MANY_VALUES")
        return named_row(list(self), values)

    def __contains__(self, item: object) -> bool:
        return item in self.__fields__ if hasattr(self, "__fields__") else super().__contains__(item)

    def __getitem__(self, item: Any) -> Any:
        if isinstance(item, (int, slice)):
            return super().__getitem__(item)
        if item not in self.__dict__.get("__fields__", ()):
            raise PySparkValueError(f"The row has no field `{item}`.")
        return super().__getitem__(self.__fields__.index(item))

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("__fields__", ()):
            raise PySparkAttributeError(f"The row has no field `{name}`.", "ATTRIBUTE_NOT_SUPPORTED")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__fields__":
            raise PySparkRuntimeError("A Row is read-only.", "READ_ONLY")
        self.__dict__[name] = value

    def __reduce__(self) -> tuple[Any, ...]:
        if hasattr(self, "__fields__"):
            return named_row, (self.__fields__, tuple(self))
        return Row, tuple(self)

    def __repr__(self) -> str:
        if not hasattr(self, "__fields__"):
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self.__fields__, self, strict=False))})"


def named_row(names: list[str], values: Sequence[Any]) -> Row:
    row = Row(*values)
    row.__fields__ = names
    return row


def _unnest(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(True)
    if isinstance(value, list):
        return [_unnest(item) for item in value]
    if isinstance(value, dict):
        return {key: _unnest(item) for key, item in value.items()}
    return value


class VariantVal:
    def __init__(self, text: str) -> None:
        self._text = text

    @classmethod
    def parseJson(cls, json_str: str) -> VariantVal:
        return cls(json.dumps(json.loads(json_str), separators=(",", ":"), sort_keys=True, ensure_ascii=False))

    def toJson(self, zone_id: str = "UTC") -> str:
        return self._text

    def toPython(self) -> Any:
        return json.loads(self._text, parse_float=decimal.Decimal)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"VariantVal({self._text!r})"
