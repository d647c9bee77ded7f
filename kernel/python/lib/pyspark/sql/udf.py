"""Python functions in queries. The kernel sends their arguments in batches."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any

from _tarn.frames import from_series, to_series
from _tarn.refusals import refusing, unsupported
from _tarn.tree import Node, ask_about
from _tarn.values import ddl, decoder, encoder

from pyspark.errors import PySparkTypeError
from pyspark.sql.column import Column, operand
from pyspark.sql.types import DataType, StringType, _parse_datatype_json_value

# A function is kept from its first use on, since a view or a flow may outlive every Python reference to it.
FUNCTIONS: dict[int, UserDefinedFunction] = {}
_ids = itertools.count(1)


class UserDefinedFunction:
    def __init__(self, func: Callable[..., Any], returnType: DataType | str | None = None, name: str | None = None):
        if not callable(func):
            raise PySparkTypeError(f"A UDF needs a function, not {type(func).__name__}.", "NOT_CALLABLE")
        functools.update_wrapper(self, func, updated=())
        self.func = func
        declared = StringType() if returnType is None else returnType
        self.returnType = DataType.fromDDL(declared) if isinstance(declared, str) else declared
        self._name = name or str(getattr(func, "__name__", type(func).__name__))
        self._id = next(_ids)

    def _host(self, name: str) -> dict[str, Any]:
        FUNCTIONS[self._id] = self
        return {"Name": name, "ID": self._id, "Result": ddl(self.returnType)}

    def __call__(self, *cols: Any) -> Column:
        return Column(Node("HostCall", Function=self._host(self._name), Args=[operand(each) for each in cols]))

    def asNondeterministic(self) -> UserDefinedFunction:
        return self

    def _batch(self, types: list[Any], rows: list[list[Any]]) -> list[Any]:
        kinds = [_parse_datatype_json_value(kind) for kind in types]
        decoders = [decoder(kind) for kind in kinds]
        arguments = [[decode(value) for decode, value in zip(decoders, row, strict=True)] for row in rows]
        encode = encoder(self.returnType, strict=False)
        return [encode(result) for result in self._evaluate(kinds, arguments)]

    def _evaluate(self, kinds: list[DataType], rows: list[list[Any]]) -> list[Any]:
        return [self.func(*row) for row in rows]


class _PandasFunction(UserDefinedFunction):
    def _evaluate(self, kinds: list[DataType], rows: list[list[Any]]) -> list[Any]:
        series = [to_series([row[i] for row in rows], kind) for i, kind in enumerate(kinds)]
        results = self.func(*series)
        if not hasattr(results, "iloc") or len(results) != len(rows):
            unsupported(f"the pandas UDF {self._name}", "It must return a Series as long as its arguments.")
        return from_series(results, self.returnType)


def _decorate(kind: type[UserDefinedFunction], f: Any, returnType: Any) -> Any:
    if f is None or isinstance(f, (str, DataType)):
        return functools.partial(kind, returnType=returnType if f is None else f)
    return kind(f, returnType)


def udf(f: Any = None, returnType: DataType | str | None = None, *, useArrow: bool | None = None) -> Any:
    return _decorate(UserDefinedFunction, f, returnType)


class PandasUDFType:
    SCALAR, GROUPED_MAP, GROUPED_AGG, SCALAR_ITER = 200, 201, 202, 204


def pandas_udf(f: Any = None, returnType: Any = None, functionType: int | None = None) -> Any:
    form = returnType if isinstance(returnType, int) else functionType
    if form not in (None, PandasUDFType.SCALAR):
        unsupported("pandas UDFs other than Series to Series")
    return _decorate(_PandasFunction, f, returnType)


class UDFRegistration:
    def register(self, name: str, f: Callable[..., Any], returnType: DataType | str | None = None) -> Any:
        function = f if isinstance(f, UserDefinedFunction) else UserDefinedFunction(f, returnType, name)
        ask_about("register", Function=function._host(name))
        return function

    registerJavaFunction = registerJavaUDAF = staticmethod(refusing("functions written as JVM classes"))
