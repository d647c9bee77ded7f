"""df.write and df.writeTo, which become SQL statements. Tarn writes tables, always as Iceberg."""

from __future__ import annotations

from typing import Any

from _tarn.channel import ask
from _tarn.refusals import refusing, unsupported
from _tarn.values import ddl, option_text, quote_name, quote_text

from pyspark.errors import IllegalArgumentException
from pyspark.sql.column import Column, spread
from pyspark.sql.dataframe import DataFrame
from pyspark.sql.session import SparkSession, run_sql

_MODES = ("append", "overwrite", "ignore", "error", "errorifexists", "default")
_UNUSED_OPTIONS = ("overwriteschema", "compression", "header", "optimizewrite", "maxrecordsperfile", "usermetadata")
_ROWS = "SELECT * FROM _written_rows"


def _refuse_dynamic_overwrite() -> None:
    if SparkSession.active().conf.get("spark.sql.sources.partitionOverwriteMode", "").lower() == "dynamic":
        unsupported("overwriting with partitionOverwriteMode=dynamic", "Use the option replaceWhere.")


class _Target:
    def __init__(self, frame: DataFrame, name: str = "") -> None:
        self._frame = frame
        self._name = name
        self._layout = ""
        self._options: dict[str, str] = {}
        self._properties: dict[str, str] = {}

    def option(self, key: str, value: Any) -> Any:
        if key.lower() not in (*_UNUSED_OPTIONS, "mergeschema", "replacewhere"):
            unsupported(f"the writer's option `{key}`")
        if value is not None:
            self._options[key.lower()] = option_text(value)
        return self

    def options(self, **options: Any) -> Any:
        for key, value in options.items():
            self.option(key, value)
        return self

    def _lay_out(self, clause: str, columns: tuple[Any, ...]) -> Any:
        names = self._frame.select(*spread(columns)).columns
        self._layout = f"{clause} ({', '.join(map(quote_name, names))})" if names else ""
        return self

    def clusterBy(self, *cols: Any) -> Any:
        return self._lay_out("CLUSTER BY", cols)

    def _run(self, statement: str) -> None:
        run_sql(statement, tables={"_written_rows": self._frame})

    @property
    def _table(self) -> str:
        return ".".join(map(quote_name, ask("name", text=self._name)))

    def _create(self, verb: str) -> None:
        pairs = ", ".join(f"{quote_text(key)} = {quote_text(value)}" for key, value in self._properties.items())
        self._run(f"{verb} {self._table} {self._layout} TBLPROPERTIES ({pairs}) AS {_ROWS}")

    def _append(self) -> None:
        if self._options.get("mergeschema", "").lower() == "true":
            present = {name.lower() for name in SparkSession.active().table(self._name).columns}
            added = [
                f"{quote_name(f.name)} {ddl(f.dataType)}" for f in self._frame.schema if f.name.lower() not in present
            ]
            if added:
                self._run(f"ALTER TABLE {self._table} ADD COLUMNS ({', '.join(added)})")
        self._run(f"INSERT INTO {self._table} BY NAME {_ROWS}")


class DataFrameWriter(_Target):
    _mode = "error"

    def mode(self, saveMode: str | None) -> DataFrameWriter:
        self._mode = (saveMode or self._mode).lower()
        if self._mode not in _MODES:
            raise IllegalArgumentException(f"The save mode must be one of {', '.join(_MODES)}.", "INVALID_SAVE_MODE")
        return self

    def format(self, source: str) -> DataFrameWriter:
        return self

    def partitionBy(self, *cols: Any) -> Any:
        return self._lay_out("PARTITIONED BY", cols)

    def saveAsTable(
        self, name: str, format: str | None = None, mode: str | None = None, partitionBy: Any = None, **options: Any
    ) -> None:
        self._name = name
        self.mode(mode).options(**options)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        exists = SparkSession.active().catalog.tableExists(name)
        if exists and self._mode == "overwrite":
            _refuse_dynamic_overwrite()
        if exists and self._mode == "append":
            self._append()
        elif exists and self._mode == "overwrite" and (condition := self._options.get("replacewhere")):
            self._run(f"INSERT INTO {self._table} BY NAME REPLACE WHERE ({condition}) {_ROWS}")
        else:
            verbs = {"overwrite": "CREATE OR REPLACE TABLE", "ignore": "CREATE TABLE IF NOT EXISTS"}
            self._create(verbs.get(self._mode, "CREATE TABLE"))

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        self._name = tableName
        if "replacewhere" in self._options:
            unsupported("replaceWhere with insertInto", "Use saveAsTable.")
        replace = self._mode == "overwrite" if overwrite is None else overwrite
        if replace:
            _refuse_dynamic_overwrite()
        self._run(f"INSERT {'OVERWRITE' if replace else 'INTO'} {self._table} {_ROWS}")

    save = csv = json = parquet = orc = text = xml = jdbc = staticmethod(
        refusing("writing a DataFrame to files", "Use saveAsTable, or toPandas.")
    )
    bucketBy = sortBy = staticmethod(refusing("bucketed tables"))


class DataFrameWriterV2(_Target):
    def using(self, provider: str) -> DataFrameWriterV2:
        return self

    def tableProperty(self, property: str, value: str) -> DataFrameWriterV2:
        self._properties[property] = value
        return self

    def partitionedBy(self, *cols: Column | str) -> Any:
        return self._lay_out("PARTITIONED BY", cols)

    def create(self) -> None:
        self._create("CREATE TABLE")

    def createOrReplace(self) -> None:
        self._create("CREATE OR REPLACE TABLE")

    def replace(self) -> None:
        SparkSession.active().table(self._name)
        self.createOrReplace()

    def append(self) -> None:
        self._append()

    overwrite = overwritePartitions = staticmethod(
        refusing("overwriting a part of a table through writeTo", "Use the option replaceWhere of df.write.")
    )
