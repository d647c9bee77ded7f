package main

import "tarn/bench/harness"

var workloads = []harness.Workload{
	{Name: "startup", Run: startup},
	{Name: "queries", Run: queries},
}
