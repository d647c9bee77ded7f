"""The older home of PySpark's exceptions."""

from pyspark.errors import (
    AnalysisException,
    IllegalArgumentException,
    ParseException,
    PythonException,
    StreamingQueryException,
)

__all__ = [
    "AnalysisException",
    "IllegalArgumentException",
    "ParseException",
    "PythonException",
    "StreamingQueryException",
]
