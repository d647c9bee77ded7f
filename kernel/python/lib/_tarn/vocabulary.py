"""Prints, as JSON, the names that Tarn's modules and their classes offer. The editor completes from it."""

from __future__ import annotations

import importlib
import inspect
import json
import re
import sys
from typing import Any

from pyspark import pipelines, sql
from pyspark.sql import functions, types, window

from _tarn.absent import Finder
from _tarn.refusals import refusing

_HOMES = "catalog column dataframe group missing readwriter row session statistics types udf window writer"


def _parameters(function: Any) -> list[str]:
    # A function made from a table takes *args, and spells its parameters in its docstring.
    if spelled := re.match(r"\w+\((.*)\): ", function.__doc__ or ""):
        return [re.sub(r"=.*|[^\w*]", "", each) for each in spelled[1].split(", ") if each]
    parameters = inspect.signature(function).parameters.values()
    return [
        ("*" if each.kind is each.VAR_POSITIONAL else "") + each.name
        for each in parameters
        if each.name not in ("self", "cls") and each.kind is not each.VAR_KEYWORD
    ]


def _result(function: Any, owner: str) -> str:
    annotations = getattr(function, "__annotations__", {})
    name = str(annotations.get("return", ""))
    return owner if name in ("Self", annotations.get("self")) else name


def _member(name: str, value: Any, owner: str) -> dict[str, Any]:
    if isinstance(value, property):
        return {"Name": name, "Gives": _result(value.fget, owner)}
    if inspect.isclass(value):
        return {"Name": name, "Gives": value.__name__}
    if inspect.isfunction(value) or inspect.ismethod(value):
        return {"Name": name, "Gives": _result(value, owner), "Function": True, "Parameters": _parameters(value)}
    return {"Name": name, "Gives": type(value).__name__}


def _members(owner: Any) -> list[dict[str, Any]]:
    refusal = refusing("").__code__
    members = []
    for name in getattr(owner, "__all__", None) or dir(owner):
        value = None if name.startswith("_") else getattr(owner, name, None)
        imported = inspect.ismodule(owner) and not getattr(value, "__module__", "").startswith(("pyspark", "_tarn"))
        if value is not None and not imported and getattr(value, "__code__", None) is not refusal:
            members.append(_member(name, value, owner.__name__))
    return members


def main() -> None:
    sys.meta_path.append(Finder())
    vocabulary = {module.__name__: _members(module) for module in (pipelines, sql, functions, types, window)}
    for home in ["pyspark.dbutils", *(f"pyspark.sql.{name}" for name in _HOMES.split())]:
        for _, kind in inspect.getmembers(importlib.import_module(home), inspect.isclass):
            if kind.__module__ == home and not issubclass(kind, tuple):
                vocabulary[kind.__name__] = _members(kind)
    print(json.dumps(vocabulary))
