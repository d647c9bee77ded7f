"""The older name of pyspark.pipelines."""

import sys

import pyspark.pipelines

sys.modules[__name__] = pyspark.pipelines
