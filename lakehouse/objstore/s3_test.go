//go:build integration

package objstore_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"tarn/lakehouse/objstore"
	"tarn/lakehouse/s3test"
)

// The disk and S3 keep one contract, past the 1,000 objects of a listing's page and the size of an upload's part.
func TestIntegrationStoresAgree(t *testing.T) {
	ctx, store := t.Context(), objstore.New(s3test.Start(t).S3Config)
	large := filepath.Join(t.TempDir(), "large")
	if err := os.WriteFile(large, make([]byte, 65<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, root := range []string{"file://" + t.TempDir(), "s3://" + s3test.Bucket} {
		want := []string{root + "/in/large"}
		var puts errgroup.Group
		puts.SetLimit(objstore.Transfers)
		puts.Go(func() error { return store.PutFile(ctx, root+"/in/large", large) })
		puts.Go(func() error { return store.Put(ctx, root+"/inside/not", nil) })
		for i := range 1005 {
			location := fmt.Sprintf("%s/in/é %d/a+b%%20%d", root, i%3, i)
			want = append(want, location)
			puts.Go(func() error { return store.Put(ctx, location, []byte(location)) })
		}
		if err := puts.Wait(); err != nil {
			t.Fatal(err)
		}
		var listed []string
		for object, err := range store.List(ctx, root+"/in") {
			if err != nil || object.Location == want[0] && object.Size != 65<<20 {
				t.Fatal(object, err)
			}
			listed = append(listed, object.Location)
		}
		if content, err := objstore.ReadAll(ctx, store, want[1]); err != nil || string(content) != want[1] {
			t.Errorf("%s holds %q, %v", want[1], content, err)
		}
		if err := errors.Join(store.Delete(ctx, want[1]), store.Delete(ctx, want[1])); err != nil {
			t.Error(err)
		}
		_, statErr := store.Stat(ctx, want[1])
		if _, err := store.Get(ctx, want[1]); !errors.Is(err, fs.ErrNotExist) || !errors.Is(statErr, fs.ErrNotExist) {
			t.Errorf("a deleted object gave %v and %v", err, statErr)
		}
		if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s lists %d objects, want %d", root, len(listed), len(want))
		}
	}
}
