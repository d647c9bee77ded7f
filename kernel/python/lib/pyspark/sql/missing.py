"""DataFrame.na: dropping, filling and replacing values. NaN counts as missing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from _tarn.tree import Node

from pyspark.errors import PySparkTypeError, PySparkValueError
from pyspark.sql.column import Column, call, literal
from pyspark.sql.types import BooleanType, DataType, DoubleType, FloatType, NumericType, StringType, StructField

if TYPE_CHECKING:
    from pyspark.sql.dataframe import DataFrame


def _family(value: Any) -> type[DataType]:
    if isinstance(value, bool):
        return BooleanType
    if isinstance(value, (int, float)):
        return NumericType
    if isinstance(value, str):
        return StringType
    raise PySparkTypeError(
        f"The value must be a bool, float, int or str, not {type(value).__name__}.",
        "NOT_BOOL_OR_DICT_OR_FLOAT_OR_INT_OR_STR",
    )


def _without_nan(column: Column, kind: DataType) -> Column:
    if isinstance(kind, (FloatType, DoubleType)):
        return Column(call("nanvl", column._node, literal(Column(literal(None)).cast(kind))))
    return column


def _listed(subset: Any) -> list[str]:
    return [subset] if isinstance(subset, str) else list(subset)


class DataFrameNaFunctions:
    def __init__(self, df: DataFrame) -> None:
        self.df = df

    def _fields(self, subset: Any) -> list[StructField]:
        return (self.df if subset is None else self.df.select(_listed(subset))).schema.fields

    def _with(self, changed: dict[str, Column]) -> DataFrame:
        """Replaces columns in place. The fields of a struct are passed over, as they are in Spark."""
        columns = {name.lower(): name for name in self.df.columns}
        kept = {columns[name.lower()]: column for name, column in changed.items() if name.lower() in columns}
        return self.df.withColumns(kept) if kept else self.df

    def _repeats(self, subset: Any, families: Any = DataType) -> bool:
        """Whether a column to work on shares its name with another, as after a join on a condition."""
        names = [name.lower() for name in self.df.columns]
        fields = [] if subset is not None else self.df.schema.fields
        return any(isinstance(field.dataType, families) and names.count(field.name.lower()) > 1 for field in fields)

    def _by_position(self, method: str, *args: Any) -> DataFrame:
        names = self.df.columns
        numbered = self.df.toDF(*(f"_{i}" for i in range(len(names))))
        changed: DataFrame = getattr(numbered.na, method)(*args)
        return changed.toDF(*names)

    def drop(self, how: str = "any", thresh: int | None = None, subset: Any = None) -> DataFrame:
        if how not in ("any", "all"):
            raise PySparkValueError("`how` must be 'any' or 'all'.", "VALUE_NOT_ANY_OR_ALL")
        if self._repeats(subset):
            return self._by_position("drop", how, thresh)
        fields = self._fields(subset)
        columns = [self.df._column(f.name) for f in fields] if subset is None else [self.df[n] for n in _listed(subset)]
        present = [_without_nan(c, f.dataType).isNotNull() for c, f in zip(columns, fields, strict=True)]
        needed = thresh if thresh is not None else len(present) if how == "any" else 1
        return self.df.filter(_total(present) >= needed)

    def fill(self, value: Any, subset: Any = None) -> DataFrame:
        if isinstance(value, dict):
            for each in value.values():
                _family(each)
            fills = list(zip(self._fields(list(value)), value.values(), strict=True))
        else:
            family = _family(value)
            if self._repeats(subset, family):
                return self._by_position("fill", value)
            fills = [(field, value) for field in self._fields(subset) if isinstance(field.dataType, family)]
        changed = {}
        for field, fill in fills:
            column = _without_nan(self.df._column(field.name), field.dataType)
            changed[field.name] = Column(
                call("coalesce", column._node, Column(literal(fill)).cast(field.dataType)._node)
            )
        return self._with(changed)

    def replace(self, to_replace: Any, value: Any = ..., subset: Any = None) -> DataFrame:
        pairs = _replacements(to_replace, value)
        families = {_family(each) for pair in pairs.items() for each in pair if each is not None}
        if len(families) > 1:
            raise PySparkValueError("The values to replace and their replacements mix types.", "MIXED_TYPE_REPLACEMENT")
        if self._repeats(subset, tuple(families)):
            return self._by_position("replace", pairs)
        changed = {}
        for field in self._fields(subset):
            if isinstance(field.dataType, tuple(families)):
                column = self.df._column(field.name)
                case = Column(Node("Case", Whens=[]))
                for old, new in pairs.items():
                    case = case.when(column == old, Column(literal(new)).cast(field.dataType))
                changed[field.name] = case.otherwise(column)
        return self._with(changed)


def _total(conditions: list[Column]) -> Column:
    if len(conditions) <= 1:
        return conditions[0].cast("int") if conditions else Column(literal(0))
    middle = len(conditions) // 2
    return _total(conditions[:middle]) + _total(conditions[middle:])


def _replacements(old: Any, new: Any) -> dict[Any, Any]:
    if isinstance(old, dict):
        return old
    if new is ...:
        raise PySparkTypeError("replace() needs a value unless it is given a dict.", "ARGUMENT_REQUIRED")
    olds = list(old) if isinstance(old, (list, tuple)) else [old]
    news = list(new) if isinstance(new, (list, tuple)) else [new] * len(olds)
    if len(olds) != len(news):
        raise PySparkValueError("The two lists must have the same length.", "LENGTH_SHOULD_BE_THE_SAME")
    return dict(zip(olds, news, strict=True))
