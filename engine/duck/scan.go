package duck

import (
	"context"
	"fmt"

	"tarn/engine/exec"
	"tarn/sparksql/duckprint"
)

// leaves prints the leaves of one plan, and holds the files that they read.
type leaves struct {
	ctx      context.Context
	releases []func()
	// bytes is the size of those files.
	bytes int64
}

func (l *leaves) scanSQL(request duckprint.ScanRequest) (string, error) {
	switch leaf := request.Scan.Source.(type) {
	case *exec.TableScan:
		return l.openTable(request, leaf)
	case *exec.FileScan:
		for _, part := range leaf.Parts {
			for _, file := range part.Files {
				l.bytes += file.Size
			}
		}
		return fileScanSQL(leaf, request.Used), nil
	default:
		return "", fmt.Errorf("DuckDB cannot scan a %T", leaf)
	}
}

func (l *leaves) openTable(request duckprint.ScanRequest, leaf *exec.TableScan) (string, error) {
	predicates := make([]exec.Predicate, len(request.Predicates))
	for i, predicate := range request.Predicates {
		predicates[i] = exec.Predicate(predicate)
	}
	parts, release, err := leaf.Open(l.ctx, predicates)
	if err != nil {
		return "", err
	}
	l.releases = append(l.releases, release)
	for _, part := range parts {
		for _, file := range part.Files {
			l.bytes += file.Size
		}
	}
	return tableSQL(request, leaf, parts), nil
}

func (l *leaves) release() {
	for _, release := range l.releases {
		release()
	}
	l.releases = nil
}
