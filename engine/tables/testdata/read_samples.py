"""Checks the tables of writeSamples through PyIceberg."""

import datetime as dt
import os
from decimal import Decimal

from attach import catalog, is_rest
from pyiceberg.exceptions import ForbiddenError
from pyiceberg.expressions import EqualTo, IsNull


def rows(name, *args, **options):
    return catalog.load_table(f"default.{name}").scan(*args, **options).to_arrow().to_pylist()


def ids(name, *args, **options):
    return sorted(row["id"] for row in rows(name, *args, **options))


def expect(got, want):
    assert got == want, f"got {got}, want {want}"


kinds = {
    "b": True,
    "ti": -1,
    "si": 2,
    "i": 3,
    "l": 4,
    "f": 1.5,
    "d": 2.5,
    "n": Decimal("-12.34"),
    "wide": Decimal("12345678901234567890.123"),
    "s": "é'x",
    "bin": b"\x00\xff",
    "dt": dt.date(1969, 12, 31),
    "ts": dt.datetime(2024, 2, 29, 1, 2, 3, 456789, dt.UTC),
    "ntz": dt.datetime(1950, 1, 1),
    "ym": 14,
    "hrs": 3 * 3600 * 10**6,
    "nothing": None,
    "arr": [1, None],
    "m": [("k", {"at": dt.datetime(2020, 1, 1, tzinfo=dt.UTC), "a b": [[1]]})],
    "st": {"x": 1, "y": None},
}
expect(rows("kinds"), [kinds])
for column in ["b", "ti", "l", "f", "d", "n", "wide", "s", "bin", "dt", "ts", "ntz"]:
    expect((column, len(rows("kinds", EqualTo(column, kinds[column])))), (column, 1))
expect(len(rows("kinds", "st.x = 1")), 1)
expect(rows("empty") + rows("emptied"), [])

expect(
    sorted(rows("evolved"), key=lambda row: row["id"]),
    [
        {"id": 1, "s": {"a": 1, "b": None}, "kept": "x", "fresh": None},
        {"id": 5000000000, "s": {"a": 2, "b": "n"}, "kept": None, "fresh": [1.5]},
    ],
)
expect(rows("replaced"), [{"other": "text"}])
expect(rows("restored"), [{"id": 1}])

live = [i for i in range(60) if not 10 <= i <= 12]
expect(ids("parts"), live)
expect(ids("parts", EqualTo("the region", "r/1")), [i for i in live if i % 3 == 1])
expect(ids("parts", IsNull("the region")), [i for i in live if i % 3 == 0])
expect(ids("parts", "at < '1970-01-01T00:00:00+00:00'"), [i for i in live if i % 2 == 0])
expect(ids("parts", "x > 1000"), [7])
parts = catalog.load_table("default.parts")
expect(len(list(parts.scan(EqualTo("the region", "r/1")).plan_files())), 2)
if "WITHOUT_HISTORY" not in os.environ:
    expect(ids("parts", snapshot_id=parts.snapshots()[0].snapshot_id), list(range(60)))

expect(
    sorted((row["id"], row["round"]) for row in rows("merged")),
    [(i, i % 250 if i % 250 <= 30 else 0) for i in range(2000)],
)

if is_rest:
    expect(catalog.list_namespaces(), [("default",)])
    expect(("default", "secret") in catalog.list_tables("default"), False)
    expect((catalog.table_exists("default.kinds"), catalog.table_exists("default.missing")), (True, False))
    try:
        catalog.load_table("default.secret")
    except ForbiddenError:
        pass
    else:
        raise AssertionError("a table without a grant was served")
