//go:build integration

package e2e

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"tarn/kernel"
	"tarn/lakehouse/objstore"
	"tarn/lakehouse/s3test"
)

// interrupted calls a function as the first data file is about to be stored.
type interrupted struct {
	objstore.Store
	before func()
}

func (s interrupted) PutFile(ctx context.Context, location, path string) error {
	s.before()
	return s.Store.PutFile(ctx, location, path)
}

func TestIntegrationMinIOStopsInMidWrite(t *testing.T) {
	l, server := newLedger(t), s3test.Start(t)
	for _, pair := range server.Environment() {
		key, text, _ := strings.Cut(pair, "=")
		t.Setenv(key, text)
	}
	config := kernel.Config{Home: t.TempDir(), Warehouse: "s3://" + s3test.Bucket + "/tables"}
	l.check(os.RemoveAll(l.folder + "/landing/2.csv"))
	l.check(l.update(config))
	l.land(2, "1,15\n2,20\n3,-3\n4,40\n")

	config.Store = interrupted{Store: objstore.New(server.S3Config), before: sync.OnceFunc(server.Stop)}
	if err := l.update(config); err == nil || !strings.Contains(err.Error(), "the object store is unavailable") {
		t.Fatalf("an update without its store gave %v", err)
	}
	server.Resume()
	l.check(os.RemoveAll(config.Home + "/cache"))
	l.recovers(config.Home, "MinIO stopped")
}

func TestIntegrationAMisconfiguredStoreSaysWhy(t *testing.T) {
	server := s3test.Start(t)
	refuses := func(bucket string, config objstore.S3Config, cause string) error {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		home := t.TempDir() + "/home"
		_, err := kernel.Open(ctx, kernel.Config{Home: home, Warehouse: "s3://" + bucket, Store: objstore.New(config)})
		if _, statErr := os.Stat(home); err == nil || !strings.Contains(err.Error(), cause) || statErr == nil {
			t.Errorf("got %v, want %q and no home", err, cause)
		}
		return err
	}
	wrongKey := server.S3Config
	wrongKey.SecretKey = "mistyped-secret"
	if err := refuses(s3test.Bucket, wrongKey, "check AWS_ACCESS_KEY_ID"); errors.Is(err, objstore.ErrUnavailable) {
		t.Error("a wrong key passes for a fault that may pass")
	}
	_ = refuses("missing", server.S3Config, "the bucket does not exist")
	server.Stop()
	_ = refuses(s3test.Bucket, server.S3Config, "unavailable at "+server.Endpoint)
}
