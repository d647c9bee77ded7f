"""Tarn's own small PySpark. A DataFrame builds a query for Tarn's engine; there is no JVM."""

from __future__ import annotations

from typing import Any

from _tarn.refusals import placeholder

from pyspark.sql.types import Row

__version__ = "4.1.2"
__all__ = ["Row", "SQLContext", "SparkConf", "SparkContext", "StorageLevel"]

RDD = placeholder("RDD")
SparkFiles = placeholder("SparkFiles")
SparkContext = placeholder("SparkContext")
SQLContext = placeholder("SQLContext")


class StorageLevel:
    """Accepted by DataFrame.persist, which changes nothing."""

    NONE = DISK_ONLY = DISK_ONLY_2 = MEMORY_ONLY = MEMORY_ONLY_2 = OFF_HEAP = "level"
    MEMORY_AND_DISK = MEMORY_AND_DISK_2 = MEMORY_AND_DISK_DESER = "level"


class SparkConf:
    def __init__(self, loadDefaults: bool = True) -> None:
        self._settings: dict[str, Any] = {}

    def set(self, key: str, value: Any) -> SparkConf:
        self._settings[key] = value
        return self

    def setAll(self, pairs: list[tuple[str, Any]]) -> SparkConf:
        self._settings.update(pairs)
        return self

    def setAppName(self, value: str) -> SparkConf:
        return self

    setMaster = setAppName

    def get(self, key: str, defaultValue: Any = None) -> Any:
        return self._settings.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, Any]]:
        return list(self._settings.items())
