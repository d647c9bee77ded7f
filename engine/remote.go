package engine

import (
	"errors"

	"tarn/engine/exec"
	"tarn/engine/graph"
	"tarn/engine/scope"
	"tarn/sparksql/diag"
)

// On returns an engine like this one whose plans go to another executor. Tables, checkpoints and the log are shared,
// so a pipeline can change executor between updates.
func (e *Engine) On(cluster string, executor exec.Executor) *Engine {
	moved, world := *e, *e.World
	world.Tables.Executor = scope.Binding(e.Lake, executor)
	moved.World, moved.cluster = &world, cluster
	moved.checker, _ = executor.(exec.Checker)
	return &moved
}

// unrunnable reports what the executor could not run of a graph's flows.
func (e *Engine) unrunnable(g *graph.Graph) error {
	var all []error
	seen := map[string]bool{}
	for _, d := range g.Datasets {
		for _, f := range d.Flows {
			if e.checker == nil || d.Broken || f.Rows == nil {
				continue
			}
			// A view's fault is also that of each flow that reads the view.
			if err := e.checker.Check(exec.Query{Plan: f.Rows, Settings: f.Scope.Settings}); err != nil && !seen[err.Error()] {
				seen[err.Error()] = true
				all = append(all, diag.Locate(err, f.Declared.At))
			}
		}
	}
	return errors.Join(all...)
}
