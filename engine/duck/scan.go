package duck

import (
	"fmt"

	"tarn/sparksql/duckprint"
)

// scanSQL prints a leaf of a plan.
func scanSQL(request duckprint.ScanRequest) (string, error) {
	return "", fmt.Errorf("DuckDB cannot scan a %T", request.Scan.Source)
}
