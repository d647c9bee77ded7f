"""Opens the catalog that the command line names: the path of lake.db, or the URL of a REST catalog."""

import os
import sys

from pyiceberg.catalog import load_catalog

target = sys.argv[1]
is_rest = target.startswith("http")
options = {"uri": target} if is_rest else {"type": "sql", "uri": f"sqlite:///{target}"}
if "AWS_ENDPOINT_URL" in os.environ:
    options |= {"s3.endpoint": os.environ["AWS_ENDPOINT_URL"], "s3.region": os.environ["AWS_REGION"]}
catalog = load_catalog("spark_catalog", **options)
