"""Runs the DataFrame programs of programs.txt, one a line, and compares their answers with answers.jsonl.

    tarn python replay.py         compares; a program listed in known_gaps.txt must differ, and all others must agree
    python replay.py --record     with real PySpark, adds the answers that are missing

With --pandas, either works on pandas_programs.txt and pandas_answers.jsonl. With --connect, either works on the
programs where Tarn follows Spark Connect, which pipelines use; to record those, set SPARK_REMOTE to a server.

A program's value is its last expression. The programs are model-written; the answers are PySpark 4.1.2's.
"""

import ast
import contextlib
import datetime
import decimal
import importlib
import io
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from pyspark.errors import PySparkException, PythonException
from pyspark.sql import DataFrame, Row, SparkSession, Window, functions, types

HERE = Path(__file__).parent
PREFIX = next((f"{kind}_" for kind in ("pandas", "connect") if f"--{kind}" in sys.argv), "")
PROGRAMS, ANSWERS = f"{PREFIX}programs.txt", f"{PREFIX}answers.jsonl"


SCRATCH = tempfile.TemporaryDirectory()


def saved(*texts, **named):
    """A new folder with a file for each text. In a keyword, which is a file's folder, __ stands for =."""
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    for name, text in [*(("", text) for text in texts), *named.items()]:
        within = folder / name.replace("__", "=")
        within.mkdir(exist_ok=True)
        (within / f"part{len(list(within.iterdir()))}").write_bytes(text.encode())
    return str(folder)


def fixtures(spark):
    day, moment, money = datetime.date, datetime.datetime, decimal.Decimal
    books = spark.createDataFrame(
        [
            (1, "Dune", "scifi", money("9.99"), 4.5, day(1965, 8, 1), ["space", "sand"]),
            (2, "Emma", "novel", money("5.50"), 3.0, day(1815, 12, 23), ["manners"]),
            (3, " Ubik ", "scifi", money("7.25"), None, day(1969, 5, 1), []),
            (4, "Kim", None, None, 4.0, None, None),
        ],
        "id int, title string, genre string, price decimal(6,2), stars double, published date, tags array<string>",
    )
    sales = spark.createDataFrame(
        [
            (10, 1, "north", 2, moment(2024, 1, 31, 8, 15, 30)),
            (11, 1, "south", 1, moment(2024, 2, 1, 23, 59, 59, 500000)),
            (12, 2, "north", 5, moment(2024, 2, 29, 12, 0)),
            (13, 9, "south", None, moment(2024, 3, 10, 0, 5)),
            (14, None, "north", 3, None),
        ],
        "sale bigint, id int, shop string, qty int, at timestamp",
    )
    staff = spark.createDataFrame([(1, "Ada", None), (2, "Bo", 1), (3, "Cy", 1), (4, "Di", 2)], ["id", "name", "boss"])
    nested = spark.createDataFrame(
        [
            (1, ("Oslo", 150), {"a": 1, "b": 2}, [3, 1, 2], '{"k": 1, "v": [1, 2], "s": "x"}'),
            (2, ("Rome", None), {}, [5, None], '{"k": 2}'),
            (3, None, None, None, None),
        ],
        "id int, home struct<city:string,zip:int>, m map<string,int>, xs array<int>, js string",
    )
    one = spark.sql(
        """SELECT * FROM VALUES (3, 0.5D, 'a,b', 'b', DATE '2024-02-29', TIMESTAMP '2024-02-29 10:11:12', array(2, 1),
        map('k', 1), 12.34, true) t(n, x, s, b, d, ts, xs, m, p, ok)"""
    )
    return {
        **{"one": one, "spark": spark, "books": books, "sales": sales, "staff": staff, "nested": nested},
        **{"F": functions, "T": types, "W": Window, "Row": Row, "col": functions.col, "lit": functions.lit},
        **{"date": day, "datetime": moment, "timedelta": datetime.timedelta, "Decimal": money, "saved": saved},
        **({"pd": importlib.import_module("pandas"), "Iterator": Iterator} if PREFIX == "pandas_" else {}),
    }


def spell(value):
    if isinstance(value, float):
        return repr(float(f"{value:.12g}"))
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(spell, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(sorted(f"{spell(key)}: {spell(item)}" for key, item in value.items())) + "}"
    return str(value) if isinstance(value, types.VariantVal) else repr(value)


def answer(program, names):
    *steps, last = ast.parse(program).body
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            exec(compile(ast.Module(steps, []), "program", "exec"), names)
            value = eval(compile(ast.Expression(last.value), "program", "eval"), names)
        if not isinstance(value, DataFrame):
            return {"printed": printed.getvalue()} if printed.getvalue() else {"value": spell(value)}
        rows = [spell(row) for row in value.collect()]
        ordered = ".orderBy(" in program.replace("W.orderBy(", "") and ".over(" not in program or ".sort(" in program
        return {
            "columns": [f"{name}: {kind}" for name, kind in value.dtypes],
            "rows": rows if ordered else sorted(rows),
        }
    except PythonException as error:
        return {"error": "PythonException", "message": str(error)[:300]}
    except PySparkException as error:
        return {"error": (error.getCondition() or type(error).__name__).split(".")[0], "message": str(error)[:300]}
    except Exception as error:
        return {"error": type(error).__name__, "message": str(error)[:300]}


def lines(name):
    return [line for line in (HERE / name).read_text().splitlines() if line and not line.startswith("#")]


def recorded():
    return {case.pop("program"): case for case in map(json.loads, lines(ANSWERS))}


def record():
    os.environ.update(TZ="UTC", PYSPARK_PYTHON=sys.executable)
    time.tzset()
    settings = {"spark.sql.shuffle.partitions": 1, "spark.sql.session.timeZone": "UTC", "spark.ui.enabled": False}
    builder = SparkSession.builder if PREFIX == "connect_" else SparkSession.builder.master("local[1]")
    names = fixtures(builder.config(map=settings).getOrCreate())
    known = recorded()
    for program in lines(PROGRAMS):
        if program not in known:
            known[program] = answer(program, dict(names))
            known[program].pop("message", None)
        # Saving after each answer lets a recording that was stopped go on.
        cases = [{"program": each, **known[each]} for each in lines(PROGRAMS) if each in known]
        (HERE / ANSWERS).write_text("".join(json.dumps(case, ensure_ascii=False) + "\n" for case in cases))


def compare():
    names, known, gaps = fixtures(SparkSession.active()), recorded(), lines("known_gaps.txt")
    faults = 0
    for program in lines(PROGRAMS):
        got = answer(program, dict(names))
        message = got.pop("message", "")
        if (got == known[program]) == (program in gaps):
            faults += 1
            print(f"{program}\n   got {got} {message}\n  want {'a gap' if program in gaps else known[program]}")
    print(f"{len(known)} programs, {len(known.keys() & gaps)} known gaps, {faults} faults")
    sys.exit(faults > 0)


record() if "--record" in sys.argv else compare()
