package formats

import (
	"bytes"
	"context"
	"io"
	"path"
	"strings"

	"tarn/engine/ingest/options"
	"tarn/sparksql/diag"
)

var byExtension = map[string]string{
	".csv": options.CSV, ".tsv": options.CSV, ".psv": options.CSV, ".json": options.JSON, ".jsonl": options.JSON,
	".ndjson": options.JSON, ".parquet": options.Parquet, ".avro": options.Avro, ".xml": options.XML,
	".xlsx": options.Excel, ".xlsm": options.Excel, ".xls": options.Excel, ".txt": options.Text, ".log": options.Text,
}

// ByName gives the format that a file's extension stands for, or nothing.
func ByName(name string) string {
	name = strings.ToLower(name)
	for _, packed := range []string{".gz", ".gzip", ".zst", ".zstd", ".bz2"} {
		name = strings.TrimSuffix(name, packed)
	}
	return byExtension[path.Ext(name)]
}

// ByContent guesses the format from a file's first bytes.
func ByContent(ctx context.Context, in Input) (string, error) {
	content, _, err := unpack(ctx, in)
	if err != nil {
		return "", err
	}
	start, err := io.ReadAll(io.LimitReader(content, 512))
	text := bytes.TrimLeft(start, "\ufeff \t\r\n")
	switch {
	case err != nil:
		return "", err
	case bytes.HasPrefix(start, []byte("PAR1")):
		return options.Parquet, nil
	case bytes.HasPrefix(start, []byte("Obj\x01")):
		return options.Avro, nil
	case bytes.HasPrefix(start, []byte("ORC")) && refuseBinary(start, true) != nil:
		return "", diag.Unsupported(diag.Range{}, "ORC files, such as %s", in.URI).WithHint("Save them as Parquet.")
	case refuseBinary(start, true) != nil:
		return options.BinaryFile, nil
	case bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")):
		return options.JSON, nil
	case bytes.HasPrefix(text, []byte("<")):
		return options.XML, nil
	}
	return options.CSV, nil
}
