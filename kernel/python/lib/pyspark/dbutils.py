"""The everyday part of Databricks' dbutils."""

from __future__ import annotations

from typing import Any, NamedTuple

from _tarn.channel import ask
from _tarn.refusals import suggestion, unsupported

from pyspark.errors import PySparkException, PySparkValueError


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


class _Notebook(_Group):
    _prefix = "dbutils.notebook"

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
