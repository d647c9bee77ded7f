package browse

import (
	"context"
	"errors"

	"tarn/engine"
	"tarn/engine/authz"
	"tarn/lakehouse"
)

// DropEnvs drops the environments that are unwanted. One that is being updated is left for the next call.
func (l *Lake) DropEnvs(ctx context.Context, unwanted func(env string) bool) error {
	forks, err := l.lake.Forks(ctx)
	for _, fork := range forks {
		if !unwanted(fork.Env) {
			continue
		}
		within, fault := engine.New(ctx, engine.Config{Lake: l.lake.In(fork.Env), Authorizer: authz.Everything{}})
		if fault == nil {
			fault = within.DropEnv(ctx)
		}
		if !errors.Is(fault, lakehouse.ErrLocked) {
			err = errors.Join(err, fault)
		}
	}
	return err
}
