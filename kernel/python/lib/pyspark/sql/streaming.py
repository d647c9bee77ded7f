"""The stream reader. Streams are written by a pipeline's flows."""

from pyspark.sql.readwriter import DataStreamReader

__all__ = ["DataStreamReader"]
