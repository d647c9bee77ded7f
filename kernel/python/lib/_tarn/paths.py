"""Lets Python's own file functions and `sys.path` take the paths of volumes and mounts, as on Databricks."""

from __future__ import annotations

import builtins
import errno
import functools
import importlib.machinery as machinery
import io
import os
import sys
from collections.abc import Callable
from typing import Any

from pyspark.errors import PySparkException

from _tarn.channel import ask

_VOLUMES, _DBFS, _WORKSPACE = "/Volumes", "/dbfs", "/Workspace"
_prefixes: list[str] = []
_exists = functools.partial(os.access, mode=os.F_OK)


def use_mounts(mounts: list[str]) -> None:
    """A mount at dbfs:/x is /dbfs/x here. A path that this machine has keeps its meaning."""
    spelled = [each.replace("dbfs:", _DBFS, 1).rstrip("/") for each in mounts]
    _prefixes[:] = [each + "/" for each in spelled if each.startswith("/") and not _exists(each)]


def _is_virtual(path: str) -> bool:
    if path.startswith((_VOLUMES + "/", _DBFS + _VOLUMES + "/")):
        # macOS keeps its disks in /Volumes.
        return not _exists("/".join(path.split("/")[:3]))
    return (path + "/").startswith(tuple(_prefixes))


def locate(path: str, writes: bool = False) -> str:
    """Where a path of Spark's lies on this machine."""
    return str(ask("locate", text=path, writes=writes))


def _local(given: Any, writes: bool) -> Any:
    path = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(path, str) or not path.startswith("/"):
        return given
    if not _is_virtual(path):
        # Code puts /Workspace before the path of its notebook, which is a whole path here.
        in_workspace = path.startswith(_WORKSPACE + "/") and not _exists(_WORKSPACE)
        return path.removeprefix(_WORKSPACE) if in_workspace and _exists(path.removeprefix(_WORKSPACE)) else given
    try:
        return locate("dbfs:" + path.removeprefix(_DBFS) if path.startswith(_DBFS + "/") else path, writes)
    except PySparkException as error:
        if error.getCondition() == "INVALID_PATH":
            raise OSError(errno.ENOENT, str(error), path) from None
        if (error.getCondition() or "").startswith("UNSUPPORTED_"):
            raise
        raise OSError(errno.EACCES, str(error), path) from None


class _Redirected:
    """A file function whose first arguments are paths. It is no Python function, which a class would make a method."""

    def __init__(self, function: Callable[..., Any], writes: bool | None, paths: int = 1) -> None:
        functools.update_wrapper(self, function)
        self._function, self._writes, self._paths = function, writes, paths

    def __call__(self, *args: Any, **options: Any) -> Any:
        writes = self._writes
        if writes is None:
            writes = not set(str(args[1] if len(args) > 1 else options.get("mode", "r"))).isdisjoint("wax+")
        local = [_local(each, writes) for each in args[: self._paths]]
        return self._function(*local, *args[self._paths :], **options)


def _find_modules(entry: str) -> Any:
    try:
        folder = _local(entry, writes=False)
    except (OSError, PySparkException):
        folder = entry
    if folder == entry:
        raise ImportError("The folder is no volume or mount.")
    return machinery.FileFinder(folder, (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES))


def redirect() -> None:
    vars(builtins)["open"] = vars(io)["open"] = _Redirected(io.open, writes=None)  # noqa: UP020
    for names, writes, paths in [
        ("stat lstat listdir scandir", False, 1),
        ("mkdir makedirs remove unlink rmdir chmod utime", True, 1),
        ("rename replace", True, 2),
    ]:
        for name in names.split():
            function = getattr(os, name)
            setattr(os, name, _Redirected(function, writes, paths))
            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                able.update([getattr(os, name)] if function in able else [])
    sys.path_hooks.insert(0, _find_modules)
