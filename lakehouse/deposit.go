package lakehouse

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"tarn/lakehouse/filelock"
	"tarn/lakehouse/objstore"
)

// Deposit stores data files in a table's folder ahead of the change that adds them, so that syncing or uploading
// them overlaps the query that writes the next. Files that no commit takes are left to the collector.
type Deposit struct {
	lake *Lake
	place
	lease   *filelock.Lock
	name    string
	uploads errgroup.Group
	ctx     context.Context //nolint:containedctx // Uploads outlive the call that starts them.
	cancel  context.CancelFunc

	mu        sync.Mutex
	locations map[depositKey]string
}

// abandonPatience bounds how long a failed write waits for its files to be deleted.
const abandonPatience = 10 * time.Second

// depositKey has the size so that a file that grew after it was added is not taken for stored.
type depositKey struct {
	path string
	size int64
}

// NewDeposit opens a deposit for a change's table. The caller puts it in the change, and closes it after the commit.
func (l *Lake) NewDeposit(ctx context.Context, change Change) (*Deposit, error) {
	name, err := uuid.NewV7()
	if err != nil {
		return nil, err
	}
	d := &Deposit{lake: l, name: name.String(), locations: map[depositKey]string{}}
	if d.place, err = l.placeOf(change); err != nil {
		return nil, err
	}
	if d.lease, err = l.Lease(ctx, d.uuid); err != nil {
		return nil, err
	}
	if change.Base == nil {
		if err := l.registerFolders(ctx, d.place); err != nil {
			d.lease.Release()
			return nil, err
		}
	}
	d.uploads.SetLimit(objstore.Transfers)
	d.ctx, d.cancel = context.WithCancel(ctx)
	return d, nil
}

// Add starts to store a file, unless it has been added at this size. Files are scanned in the order of their adding.
// A failure is the commit's.
func (d *Deposit) Add(path string, size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := depositKey{path, size}
	if d.locations[key] != "" {
		return
	}
	object := objstore.Object{Location: fmt.Sprintf("%s/data/%s-%05d.parquet", d.folder, d.name, len(d.locations)), Size: size}
	d.locations[key] = object.Location
	d.uploads.Go(func() error { return d.lake.storeData(d.ctx, object, path) })
}

// locationOf gives nothing for a file that the deposit, which may be nil, was not given.
func (d *Deposit) locationOf(file Staged) string {
	if d == nil {
		return ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.locations[depositKey{file.Path, file.Size}]
}

func (d *Deposit) wait() error {
	if d == nil {
		return nil
	}
	return d.uploads.Wait()
}

// Abandon closes a deposit whose change was not committed, and has the collector take its files if it can now.
func (d *Deposit) Abandon() {
	d.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(d.ctx), abandonPatience)
	defer cancel()
	_, _ = d.lake.Collect(ctx, d.uuid, Collection{})
}

// Close stops what is still being stored.
func (d *Deposit) Close() {
	d.cancel()
	_ = d.uploads.Wait()
	d.lease.Release()
}

func (l *Lake) storeData(ctx context.Context, object objstore.Object, path string) error {
	if err := l.store.PutFile(ctx, object.Location, path); err != nil {
		return err
	}
	if objstore.IsRemote(object.Location) {
		l.cache.Keep(object, path)
	}
	return nil
}
