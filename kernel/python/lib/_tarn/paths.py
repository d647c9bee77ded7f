"""Lets Python's own file functions and `sys.path` take the paths of volumes and mounts, as on Databricks."""

from __future__ import annotations

import builtins
import errno
import functools
import importlib.machinery as machinery
import io
import os
import sys
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.errors import PySparkException

from _tarn import forks
from _tarn.channel import channel

_VOLUMES, _DBFS, _WORKSPACE = "/Volumes", "/dbfs", "/Workspace"
_prefixes: list[str] = []
_exists = functools.partial(os.access, mode=os.F_OK)
# The latest paths that were written, for the finalizers that remove temporary files.
_written: dict[str, str] = {}
_MAX_WRITTEN = 10_000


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
    in_fork = os.getpid() != channel().pid
    if not in_fork and (hasattr(channel().local, "reads") or not threading.main_thread().is_alive()):
        # No answer can reach a finalizer on the reading thread, or at the interpreter's exit.
        if path not in _written:
            raise OSError(errno.ENOTCONN, "Volumes and mounts cannot be reached from a finalizer or at exit", path)
        return _written[path]
    local = str((forks.ask if in_fork else channel().ask)("locate", {"text": path, "writes": writes}))
    if writes:
        _written[path] = local
        if len(_written) > _MAX_WRITTEN:
            for old in list(_written)[: _MAX_WRITTEN // 2]:
                _written.pop(old, None)
    return local


def _local(given: Any, writes: bool) -> Any:
    """Gives the very object that it was given, unless that is the path of a volume or mount."""
    path = os.fspath(given) if isinstance(given, os.PathLike) else given
    if isinstance(path, bytes):
        local = _local(text := os.fsdecode(path), writes)
        return given if local is text else os.fsencode(local)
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

    def __init__(self, module: Any, name: str, /, **writes: bool) -> None:
        """Takes the names of the leading parameters that are paths, and whether each is written."""
        self._function: Callable[..., Any] = getattr(module, name)
        functools.update_wrapper(self, self._function)
        self.__module__, self._name, self._paths = module.__name__, name, writes

    def __reduce__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return repr(self._function)

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        local_args, local_options, spelled = list(args), dict(options), {}
        for position, name in enumerate(self._paths):
            given: Any = args[position] if position < len(args) else options.get(name)
            if (local := _local(given, self._writes(name, args, options))) is given:
                continue
            spelled[local] = os.fspath(given)
            if position < len(args):
                local_args[position] = local
            else:
                local_options[name] = local
        if not spelled:
            return self._function(*args, **options)
        try:
            return self._call_redirected(spelled, local_args, local_options)
        except OSError as error:
            for field in ("filename", "filename2"):
                if getattr(error, field) in spelled:
                    setattr(error, field, spelled[getattr(error, field)])
            raise

    def _writes(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> bool:
        return self._paths[name]

    def _call_redirected(self, spelled: dict[Any, Any], args: list[Any], options: dict[str, Any]) -> Any:
        """Calls the function with local paths. `spelled` gives the user's path for each."""
        return self._function(*args, **options)


class _Open(_Redirected):
    def _writes(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> bool:
        return not set(str(args[1] if len(args) > 1 else options.get("mode", "r"))).isdisjoint("wax+")


class _OpenDescriptor(_Redirected):
    def _writes(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> bool:
        flags = args[1] if len(args) > 1 else options.get("flags")
        return isinstance(flags, int) and bool(flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC))

    def _call_redirected(self, spelled: dict[Any, Any], args: list[Any], options: dict[str, Any]) -> Any:
        [(local, path)] = spelled.items()
        if os.path.isdir(local):
            # shutil.rmtree removes files through a folder's descriptor, where no path is seen.
            _local(path, writes=True)
        return self._function(*args, **options)


class _Access(_Redirected):
    def __call__(self, /, *args: Any, **options: Any) -> Any:
        try:
            return super().__call__(*args, **options)
        except OSError:
            return False

    def _writes(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> bool:
        mode = args[1] if len(args) > 1 else options.get("mode")
        return isinstance(mode, int) and bool(mode & os.W_OK)


class _MakeFolder(_Redirected):
    def _call_redirected(self, spelled: dict[Any, Any], args: list[Any], options: dict[str, Any]) -> Any:
        [(local, path)] = spelled.items()
        parts = os.path.normpath(os.fsdecode(path)).removeprefix(_DBFS).split("/")
        if len(parts) == 5 and "/" + parts[1] == _VOLUMES:
            # No path names the folders above a volume, so pathlib could not make them.
            os.makedirs(os.path.dirname(local), exist_ok=True)
        return self._function(*args, **options)


class _Scan(_Redirected):
    def _call_redirected(self, spelled: dict[Any, Any], args: list[Any], options: dict[str, Any]) -> Any:
        [folder] = spelled.values()
        return _Entries(self._function(*args, **options), folder)


class _Entry:
    """An os.DirEntry under the path that the user wrote."""

    def __init__(self, entry: os.DirEntry[Any], folder: Any) -> None:
        self._entry, self.path = entry, os.path.join(folder, entry.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_entry"), name)

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return repr(self._entry)


class _Entries(Iterator[_Entry]):
    def __init__(self, scan: Any, folder: Any) -> None:
        self._scan, self._folder, self.close = scan, folder, scan.close

    def __next__(self) -> _Entry:
        return _Entry(next(self._scan), self._folder)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *details: Any) -> None:
        self.close()


def _find_modules(entry: str) -> Any:
    try:
        folder = _local(entry, writes=False)
    except (OSError, PySparkException):
        folder = entry
    if folder == entry:
        raise ImportError("The folder is no volume or mount.")
    return machinery.FileFinder(folder, (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES))


def _rebind(holder: Any, successors: dict[int, _Redirected]) -> None:
    """Replaces the file functions that a module or class kept at its import, also as default arguments."""
    for name, member in list(vars(holder).items()):
        is_static = isinstance(member, staticmethod)
        if successor := successors.get(id(member.__func__ if is_static else member)):
            setattr(holder, name, successor)
        elif isinstance(member, types.FunctionType) and member.__defaults__:
            member.__defaults__ = tuple(successors.get(id(each), each) for each in member.__defaults__)
        elif isinstance(member, type) and member.__module__ == holder.__name__:
            _rebind(member, successors)


def redirect() -> None:
    successors: dict[int, _Redirected] = {id(io.open): _Open(io, "open", file=False)}
    vars(builtins)["open"] = vars(io)["open"] = successors[id(io.open)]
    for kind, names, paths in [
        (_Redirected, "stat lstat listdir readlink statvfs pathconf getxattr listxattr", {"path": False}),
        (_Redirected, "remove unlink rmdir truncate utime mkfifo setxattr removexattr", {"path": True}),
        (_Redirected, "chmod lchmod chown lchown chflags lchflags chdir", {"path": True}),
        (_Redirected, "makedirs", {"name": True}),
        (_Redirected, "rename replace link", {"src": True, "dst": True}),
        (_Redirected, "symlink", {"src": False, "dst": True}),
        (_OpenDescriptor, "open", {"path": False}),
        (_Access, "access", {"path": False}),
        (_MakeFolder, "mkdir", {"path": True}),
        (_Scan, "scandir", {"path": False}),
    ]:
        for name in vars(os).keys() & names.split():
            function, redirected = getattr(os, name), kind(os, name, **paths)
            vars(os)[name] = successors[id(function)] = redirected
            for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
                able.update([redirected] if function in able else [])
    # An installation's .pth files may have imported these already.
    for name in sys.modules.keys() & {"bz2", "glob", "pathlib", "shutil", "tarfile", "tempfile", "tokenize"}:
        _rebind(sys.modules[name], successors)
    sys.path_hooks.insert(0, _find_modules)
    forks.answer_forks()
