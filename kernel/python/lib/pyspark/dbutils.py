"""The everyday part of Databricks' dbutils."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from _tarn.channel import ask, channel
from _tarn.paths import locate
from _tarn.refusals import suggestion, unsupported

from pyspark.errors import AnalysisException, IllegalArgumentException, PySparkException, PySparkValueError


class _Group:
    _prefix = "dbutils"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        unsupported(f"{self._prefix}.{name}")


class _Widgets(_Group):
    """A widget's value is the configuration's value of that name, or else its default."""

    _prefix = "dbutils.widgets"

    def __init__(self) -> None:
        self._defaults: dict[str, str] = {}

    def text(self, name: str, defaultValue: str, label: str | None = None) -> None:
        self._defaults[name] = defaultValue

    def dropdown(self, name: str, defaultValue: str, choices: list[str], label: str | None = None) -> None:
        self.text(name, defaultValue)

    combobox = multiselect = dropdown

    def getAll(self) -> dict[str, str]:
        return {**self._defaults, **(ask("context")["conf"] or {})}

    def get(self, name: str) -> str:
        values = self.getAll()
        if name not in values:
            hint = suggestion(name, values)
            raise PySparkValueError(f"There is no widget or parameter `{name}`.{hint}", "WIDGET_NOT_DEFINED")
        return values[name]

    def getArgument(self, name: str, defaultValue: str | None = None) -> str:
        return self.get(name) if defaultValue is None else self.getAll().get(name, defaultValue)

    def remove(self, name: str) -> None:
        self._defaults.pop(name, None)

    def removeAll(self) -> None:
        self._defaults.clear()


class FileInfo(NamedTuple):
    path: str
    name: str
    size: int
    modificationTime: int

    def isDir(self) -> bool:
        return self.name.endswith("/")

    def isFile(self) -> bool:
        return not self.isDir()


class _Files(_Group):
    _prefix = "dbutils.fs"

    def ls(self, dir: str) -> list[FileInfo]:
        try:
            return [FileInfo(**entry) for entry in ask("list", text=dir) or []]
        except PySparkException as error:
            # Code for Databricks tells a missing path by this name in the message.
            if error.getCondition() == "PATH_NOT_FOUND":
                error._message = f"java.io.FileNotFoundException: {error._message}"
            raise

    def head(self, file: str, maxBytes: int = 65536) -> str:
        with open(_existing(file), "rb") as opened:
            return opened.read(maxBytes).decode(errors="replace")

    def mkdirs(self, dir: str) -> bool:
        os.makedirs(locate(dir, writes=True), exist_ok=True)
        return True

    def put(self, file: str, contents: str, overwrite: bool = False) -> bool:
        with open(_new(file), "wb" if overwrite else "xb") as opened:
            opened.write(contents.encode())
        return True

    def cp(self, source: str, dest: str, recurse: bool = False) -> bool:
        import shutil

        if not os.path.isdir(origin := _existing(source)):
            shutil.copy(origin, _new(dest + os.path.basename(origin) if dest.endswith("/") else dest))
        elif recurse:
            shutil.copytree(origin, locate(dest, writes=True), dirs_exist_ok=True)
        else:
            raise IllegalArgumentException(f"{source} is a folder. Give recurse=True to copy it.")
        return True


def _existing(path: str) -> str:
    if not os.path.exists(local := locate(path)):
        raise AnalysisException(f"java.io.FileNotFoundException: There is no file {path}.", "PATH_NOT_FOUND")
    return local


def _new(file: str) -> str:
    local = locate(file, writes=True)
    os.makedirs(os.path.dirname(local), exist_ok=True)
    return local


class SecretMetadata(NamedTuple):
    key: str


class _Secrets(_Group):
    """The kernel holds the secrets, and gives one only when it is asked for."""

    _prefix = "dbutils.secrets"

    def get(self, scope: str, key: str) -> str:
        return str(ask("secret", scope=scope, key=key))

    def getBytes(self, scope: str, key: str) -> bytes:
        return self.get(scope, key).encode()

    def list(self, scope: str) -> list[SecretMetadata]:
        return [SecretMetadata(key) for key in ask("secrets", scope=scope) or []]


class _Present(NamedTuple):
    """Scala's Option, with a value."""

    value: str

    def get(self) -> str:
        return self.value

    def getOrElse(self, default: Any) -> str:
        return self.value


class _NotebookContext(_Group):
    """Each link of the chain entry_point.getDbutils().notebook().getContext()."""

    _prefix = "dbutils.notebook.entry_point"

    def _next(self) -> _NotebookContext:
        return self

    getDbutils = notebook = getContext = _next

    def notebookPath(self) -> _Present:
        task = channel().task
        if not task or not task.args.get("path"):
            unsupported("notebookPath() here", "Only the top level of a file has a path.")
        return _Present(os.path.splitext(task.args["path"])[0])

    def userName(self) -> _Present:
        from pyspark.sql.session import run_sql

        return _Present(run_sql("SELECT current_user()").collect()[0][0])


class _Notebook(_Group):
    _prefix = "dbutils.notebook"
    entry_point = _NotebookContext()

    def exit(self, value: str = "") -> None:
        print(f"Notebook exited: {value}")
        raise SystemExit(0)


class _Library(_Group):
    _prefix = "dbutils.library"

    def restartPython(self) -> None:
        """Does nothing. It follows %pip, which Tarn passes over."""


class DBUtils(_Group):
    widgets, fs, secrets, notebook, library = _Widgets(), _Files(), _Secrets(), _Notebook(), _Library()

    def __init__(self, spark: Any = None) -> None:
        """Takes the session, as Databricks' class does, and needs none."""
