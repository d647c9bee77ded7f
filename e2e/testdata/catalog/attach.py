"""Reads the tables of TestIntegrationPyIcebergAttachesToTheServer, as a member who may read the schema `default`."""

import os
import sys

from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import ForbiddenError, NoSuchNamespaceError, RESTError, UnauthorizedError


def attach(token):
    store = {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}
    return load_catalog("tarn", uri=sys.argv[1], token=token, warehouse="spark_catalog", **store)


def rows(name, **options):
    table = catalog.load_table(f"default.{name}").scan(**options).to_arrow()
    return sorted((tuple(row.values()) for row in table.to_pylist()), key=str)


def expect(got, want):
    assert got == want, f"got {got}, want {want}"


def refuses(kind, words, call, *args):
    try:
        call(*args)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"{call.__name__}{args} was allowed")


catalog = attach(os.environ["TOKEN"])
expect(catalog.list_namespaces(), [("default",)])
expect([name for _, name in catalog.list_tables("default")], ["clean", "empty", "latest", "moved", "raw", "total"])

expect(rows("total"), [(1, 25), (2, 20), (3, 30), (4, 40)])
expect(rows("latest", row_filter="id = 1"), [(1, 10, 10, 15), (1, 15, 15, None)])
expect(rows("empty"), [])

moved = catalog.load_table("default.moved")
expect(rows("moved"), [(2, "b", None), (3, "a", 1.5)])
expect(rows("moved", row_filter="label = 'a'"), [(3, "a", 1.5)])
expect(rows("moved", snapshot_id=moved.snapshots()[0].snapshot_id), [(1, "a"), (2, "b")])

refuses(UnauthorizedError, "Sign in", attach, "wrong")
refuses(ForbiddenError, "may not read", catalog.load_table, "private.pay")
refuses(NoSuchNamespaceError, "cannot be found", catalog.list_tables, "private")
refuses((NotImplementedError, RESTError), "", catalog.drop_table, "default.raw")
