"""Keeps for a query function the variables that it had when it was declared.

Spark calls the function there and then. Tarn calls it later, when all datasets are known, by which time a loop's
variable has moved on. So a function whose variables have changed is replaced by a copy that has the earlier values.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

from _tarn.tree import is_ours, is_users


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _cells(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))


def _variables(function: FunctionType) -> dict[str, Any]:
    """The outer variables of a function that have their values already."""
    code, found = function.__code__, {}
    if is_users(code.co_filename):
        found = {name: function.__globals__.get(name) for name in _global_names(code)}
    for name, cell in _cells(function).items():
        with contextlib.suppress(ValueError):
            found[name] = cell.cell_contents
    return {name: value for name, value in found.items() if not _may_be_defined_later(name, value)}


def _may_be_defined_later(name: str, value: Any) -> bool:
    """None waits for a value, and a star import takes names such as flatten that the file may go on to define."""
    is_imported = isinstance(value, FunctionType) and value.__name__ == name and is_ours(value.__code__.co_filename)
    return value is None or is_imported


class Bindings:
    """The variables of a function and of the functions that it can reach, as they stand now."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self._values: dict[FunctionType, dict[str, Any]] = {}
        pending = [function]
        while pending:
            each = pending.pop()
            if isinstance(each, FunctionType) and each not in self._values:
                self._values[each] = _variables(each)
                pending += self._values[each].values()

    def restored(self) -> Any:
        """The function, or a copy of it if any of the variables has been given another value since."""
        changed = (
            now.get(name) is not value
            for function, values in self._values.items()
            for now in [_variables(function)]
            for name, value in values.items()
        )
        return self._copy(self.function, {}) if any(changed) else self.function

    def _copy(self, function: Any, copies: dict[FunctionType, FunctionType]) -> Any:
        if not isinstance(function, FunctionType) or function in copies:
            return copies[function] if isinstance(function, FunctionType) else function
        values = self._values[function]
        if not values:
            return function
        names = dict(function.__globals__) if is_users(function.__code__.co_filename) else function.__globals__
        cells = {name: CellType() if name in values else cell for name, cell in _cells(function).items()}
        copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, tuple(cells.values()))
        copy.__kwdefaults__ = function.__kwdefaults__
        vars(copy).update(vars(function))
        copies[function] = copy
        for name, value in values.items():
            if name in cells:
                cells[name].cell_contents = self._copy(value, copies)
            else:
                names[name] = self._copy(value, copies)
        return copy
