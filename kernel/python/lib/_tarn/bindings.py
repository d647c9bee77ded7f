"""Keeps for a query function the variables that it had when it was declared.

Spark calls the function there and then. Tarn calls it later, when all datasets are known, by which time a loop's
variable has moved on. So a function whose variables have changed is replaced by a copy that has the earlier values.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import sys
from collections.abc import Iterable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from pyspark.errors import PySparkRuntimeError
from pyspark.sql.udf import UserDefinedFunction

from _tarn.tree import is_ours, is_users

# A larger container is taken for data, and is not searched for functions.
_LARGEST_SEARCHED = 1000
# The instructions that read a global, with the number of flag bits below the name's index in their argument.
_NAME_SHIFTS = {dis.opmap["LOAD_NAME"]: 0, dis.opmap["LOAD_GLOBAL"]: 1 if sys.version_info >= (3, 11) else 0}


@functools.lru_cache(maxsize=4096)
def _global_names(code: CodeType) -> frozenset[str]:
    # dis.get_instructions says the same, and takes a fifth of a large pipeline's dry run to do so.
    own, high = set(), 0
    for operation, low in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if operation in _NAME_SHIFTS:
            own.add(code.co_names[(high | low) >> _NAME_SHIFTS[operation]])
        high = (high | low) << 8 if operation == dis.EXTENDED_ARG else 0
    return frozenset(own.union(*(_global_names(each) for each in code.co_consts if isinstance(each, CodeType))))


def _cells(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _variables(function: FunctionType) -> dict[str, Any]:
    """The outer variables of a function that have values now."""
    code, found = function.__code__, {}
    if is_users(code.co_filename):
        found = {name: function.__globals__[name] for name in _global_names(code) if name in function.__globals__}
    for name, cell in _cells(function).items():
        with contextlib.suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def _is_star_imported(name: str, value: Any) -> bool:
    """A star import takes names such as flatten, which the file may go on to define."""
    return isinstance(value, FunctionType) and value.__name__ == name and is_ours(value.__code__.co_filename)


def _held_by(value: Any) -> Iterable[Any]:
    """What a value other than a function may call."""
    if isinstance(value, (functools.partial, UserDefinedFunction)):
        return [value.func]
    if isinstance(value, (MethodType, staticmethod, classmethod)):
        return [value.__func__]
    if type(value) in (dict, list, tuple) and len(value) <= _LARGEST_SEARCHED:
        return filter(callable, value.values() if isinstance(value, dict) else value)
    members = vars(value if isinstance(value, type) else type(value)).values()
    methods = (each.__func__ if isinstance(each, (staticmethod, classmethod)) else each for each in members)
    return (each for each in methods if isinstance(each, FunctionType) and is_users(each.__code__.co_filename))


class Bindings:
    """The variables of a function and of the functions that it can reach, as they stand now."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self._values: dict[FunctionType, dict[str, Any]] = {}
        # Whole modules, by the id of their globals, for the sake of helpers that are defined later.
        self._modules: dict[int, dict[str, Any]] = {}
        for each in self._reached_from(function):
            self._values[each] = _variables(each)
            if is_users(each.__code__.co_filename) and id(each.__globals__) not in self._modules:
                self._modules[id(each.__globals__)] = dict(each.__globals__)

    def restored(self) -> Any:
        """The function, or a copy of it if any of the variables has been given another value since."""
        return self._restore(self.function, {})

    def _declared(self, function: FunctionType) -> dict[str, Any]:
        """A function's variables with the values that they had, or with their present ones if they had none."""
        earlier = self._values.get(function)
        if earlier is None:
            module = self._modules.get(id(function.__globals__), {})
            earlier = {name: module[name] for name in _global_names(function.__code__) if name in module}
        kept = {name: value for name, value in earlier.items() if not _is_star_imported(name, value)}
        return _variables(function) | kept

    def _reached_from(self, start: Any) -> list[FunctionType]:
        seen, pending = {}, [start]
        while pending:
            each = pending.pop()
            if id(each) not in seen:
                seen[id(each)] = each
                pending += self._declared(each).values() if isinstance(each, FunctionType) else _held_by(each)
        return [each for each in seen.values() if isinstance(each, FunctionType)]

    def _changed(self, start: Any) -> str | None:
        """Names a variable that has changed, among those that can be read through a value."""
        for function in self._reached_from(start):
            now = _variables(function)
            for name, value in self._declared(function).items():
                if name not in now or now[name] is not value:
                    return name
        return None

    def _restore(self, value: Any, copies: dict[FunctionType, FunctionType]) -> Any:
        changed = self._changed(value)
        if changed is None:
            return value
        if isinstance(value, FunctionType):
            return copies.get(value) or self._copy(value, copies)
        if isinstance(value, UserDefinedFunction):
            return value._over(self._restore(value.func, copies))
        if isinstance(value, functools.partial):
            return functools.partial(self._restore(value.func, copies), *value.args, **value.keywords)
        raise PySparkRuntimeError(
            f"The variable `{changed}` has changed since this dataset was declared, and is read through a "
            f"{type(value).__name__}, where its earlier value cannot be kept. Pass it as an argument instead."
        )

    def _copy(self, function: FunctionType, copies: dict[FunctionType, FunctionType]) -> FunctionType:
        values = self._declared(function)
        names = dict(function.__globals__) if is_users(function.__code__.co_filename) else function.__globals__
        cells = {name: CellType() if name in values else cell for name, cell in _cells(function).items()}
        copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, tuple(cells.values()))
        copy.__kwdefaults__ = function.__kwdefaults__
        vars(copy).update(vars(function))
        copies[function] = copy
        for name, value in values.items():
            if name in cells:
                cells[name].cell_contents = self._restore(value, copies)
            else:
                names[name] = self._restore(value, copies)
        return copy
