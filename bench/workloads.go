package main

import (
	"tarn/bench/harness"
	"tarn/bench/serving"
)

var workloads = []harness.Workload{
	{Name: "startup", Run: startup},
	{Name: "queries", Run: queries},
	{Name: "demo", Run: serving.Demo},
	{Name: "quality", Run: serving.Quality},
	{Name: "sockets", Run: serving.Sockets},
}
