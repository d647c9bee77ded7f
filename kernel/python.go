package kernel

import (
	"context"

	"tarn/engine/define"
	"tarn/sparksql/diag"
)

func (s *Session) runPython(_ context.Context, cell Cell, _ Output) error {
	return diag.Unsupported(diag.Range{Source: cell.Source}, "Python")
}

// declarePython runs a script's Python cells, which add to the pipeline.
func (s *Session) declarePython(_ context.Context, _ Pipeline, _ Script, cells []*diag.Source, _ *define.Pipeline) error {
	return diag.Unsupported(diag.Range{Source: cells[0]}, "Python")
}

func pythonDeclares(string) bool { return false }
