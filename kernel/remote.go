package kernel

import (
	"context"

	"tarn/engine"
	"tarn/engine/spark"
	"tarn/lakehouse/objstore"
	"tarn/sparksql/diag"
)

// engineFor returns the engine that runs a pipeline's flows. Call done when they have ended.
func (s *Session) engineFor(ctx context.Context, pipeline Pipeline) (_ *engine.Engine, done func(), _ error) {
	if pipeline.Remote == "" {
		return s.engine, func() {}, nil
	}
	if objstore.IsRemote(s.config.Warehouse) {
		return nil, nil, diag.Unsupported(diag.Range{}, "a Spark cluster with a warehouse on S3").
			WithHint("Keep the warehouse on a file system that Tarn and the cluster both mount.")
	}
	cluster, err := spark.Open(pipeline.Remote)
	if err != nil {
		return nil, nil, err
	}
	// Closing a connection that is of no more use cannot spoil the result.
	return s.engine.On(cluster), func() { _ = cluster.Close(ctx) }, nil
}
