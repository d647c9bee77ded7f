package engine

import (
	"context"
	"errors"

	"tarn/engine/exec"
	"tarn/engine/graph"
	"tarn/engine/report"
	"tarn/engine/scope"
	"tarn/sparksql/diag"
)

// Remote is an executor on other machines.
type Remote interface {
	exec.Executor
	exec.Checker
	exec.Sifter
}

// On returns an engine like this one whose plans go to a cluster. Tables, checkpoints and the log are shared,
// so a pipeline can change executor between updates.
func (e *Engine) On(cluster string, executor Remote) *Engine {
	moved, world := *e, *e.World
	world.Tables.Executor, world.Files = scope.Binding(e.Lake, executor), e.Files.On(executor)
	moved.World, moved.cluster, moved.checker = &world, cluster, executor
	return &moved
}

// unrunnable reports what the executor is known not to run of a graph's flows.
func (e *Engine) unrunnable(ctx context.Context, g *graph.Graph) error {
	if e.checker == nil {
		return nil
	}
	return checkFlows(ctx, g, e.checker.Check)
}

// rehearse also asks the cluster, for a dry run. That it gives no answer is only a warning.
func (e *Engine) rehearse(ctx context.Context, g *graph.Graph, described *report.Graph) {
	err := e.unrunnable(ctx, g)
	var silence error
	if err == nil && e.checker != nil {
		err = checkFlows(ctx, g, func(query exec.Query) error {
			if silence != nil {
				return nil
			}
			refusal := e.checker.Rehearse(ctx, query)
			if refusal != nil && mayPass(refusal) {
				silence, refusal = refusal, nil
			}
			return refusal
		})
	}
	if silence != nil {
		described.Warnings = append(described.Warnings, "The flows were not checked on the cluster: "+silence.Error())
	}
	described.Problems = append(described.Problems, diag.Problems(err)...)
}

func checkFlows(ctx context.Context, g *graph.Graph, check func(exec.Query) error) error {
	var all []error
	seen := map[string]bool{}
	for _, d := range g.Datasets {
		for _, f := range d.Flows {
			if d.Broken || f.Rows == nil {
				continue
			}
			plans, err := f.Plans(ctx)
			for i := 0; i < len(plans) && err == nil; i++ {
				err = check(exec.Query{Plan: plans[i], Settings: f.Scope.Settings})
			}
			// A view's fault is also that of each flow that reads the view.
			if err = diag.Locate(err, f.Declared.At); err != nil && !seen[err.Error()] {
				seen[err.Error()] = true
				all = append(all, err)
			}
		}
	}
	return errors.Join(all...)
}
