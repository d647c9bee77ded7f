package kernel

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tarn/engine"
	"tarn/engine/spark"
	"tarn/lakehouse/objstore"
	"tarn/sparksql/diag"
)

// clusterKey is the setting by which a notebook or a schedule picks one of Config.Clusters.
const clusterKey = "pipelines.cluster"

// engineFor returns the engine that runs a pipeline's flows. Call done when they have ended.
func (s *Session) engineFor(ctx context.Context, pipeline Pipeline) (_ *engine.Engine, done func(), _ error) {
	if name := cmp.Or(s.config.Conf[clusterKey], pipeline.Conf[clusterKey]); name != "" && pipeline.Remote == "" {
		if pipeline.Remote = s.config.Clusters[name]; pipeline.Remote == "" {
			return nil, nil, diag.Errorf(diag.Range{}, "INVALID_CONF_VALUE", "There is no Spark cluster `%s` for %s.", name, clusterKey).
				WithHint("An administrator lists them with tarn serve --cluster NAME=sc://HOST:PORT; tarn run takes --remote.").
				Suggest(name, slices.Collect(maps.Keys(s.config.Clusters)))
		}
	}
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
