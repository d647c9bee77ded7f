"""Turns the table of signatures into Python functions."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from pyspark.errors import PySparkTypeError, PySparkValueError
from pyspark.sql.column import Column, call, literal, operand, spread

from _tarn.refusals import check_keywords
from _tarn.signatures import SIGNATURES
from _tarn.tree import Node
from _tarn.values import option_text, type_text

_lambda_numbers = itertools.count(1)


def _lambda(function: Callable[..., Column]) -> Node:
    import inspect

    parameters = inspect.signature(function).parameters.values()
    # A builtin such as F.upper takes *args, and is called with one.
    count = sum(each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters) or 1
    names = [f"_lambda_{next(_lambda_numbers)}" for _ in range(count)]
    body = function(*(Column(Node("name", Text=name)) for name in names))
    if not isinstance(body, Column):
        raise PySparkValueError("The function must return a Column.", "HIGHER_ORDER_FUNCTION_SHOULD_RETURN_COLUMN")
    return Node("Lambda", Params=names, Body=body._value())


def _schema(schema: Any) -> Node:
    return literal(schema if isinstance(schema, Column) else type_text(schema))


def _options(options: dict[str, Any]) -> Node:
    return call("map", *(literal(option_text(part)) for pair in options.items() for part in pair))


_CONVERTERS: dict[str, Callable[[Any], Node]] = {"!": literal, "%": _schema, "&": _options, "^": _lambda}


class _Parameter:
    def __init__(self, spelling: str) -> None:
        self.rest = spelling.startswith("*")
        head, _, self.default = spelling.lstrip("*").partition("=")
        self.convert = _CONVERTERS.get(head[0], operand)
        self.optional = head.endswith("?")
        self.name = head.strip("!%&^?")

    def node(self, value: Any) -> Node | None:
        if (value is None or self.convert is _options and not value) and self.optional:
            return None
        if value is None and self.default:
            return Node("sql", Text=self.default)
        return self.convert(value)


def _arguments(name: str, spelling: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Node]:
    parameters = [_Parameter(each) for each in spelling.split()]
    rest = parameters.pop() if parameters and parameters[-1].rest else None
    given = {parameter.name: value for parameter, value in zip(parameters, args, strict=False)}
    check_keywords(name, kwargs, (parameter.name for parameter in parameters[len(args) :]))
    given.update(kwargs)
    if len(args) > len(parameters) and not rest:
        raise PySparkTypeError(f"{name}() takes at most {len(parameters)} arguments, but got {len(args)}.")
    for parameter in parameters:
        if parameter.name not in given and not parameter.optional and not parameter.default:
            raise PySparkTypeError(f"{name}() needs the argument `{parameter.name}`.")
    nodes = [parameter.node(given.get(parameter.name)) for parameter in parameters]
    while nodes and nodes[-1] is None:
        nodes.pop()
    more = [rest.convert(value) for value in spread(args[len(parameters) :])] if rest else []
    return [node or literal(None) for node in nodes] + more


def _function(name: str, sql: str, spelling: str) -> Callable[..., Column]:
    def function(*args: Any, **kwargs: Any) -> Column:
        return Column(call(sql, *_arguments(name, spelling, args, kwargs)))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{name}({', '.join(spelling.split())}): SQL's function {sql}."
    return function


def table_functions() -> dict[str, Callable[..., Column]]:
    functions = {}
    for line in SIGNATURES.strip().splitlines():
        names, _, spelling = line.partition(":")
        for entry in names.split():
            name, _, sql = entry.partition(">")
            functions[name] = _function(name, sql or name, spelling)
    return functions
