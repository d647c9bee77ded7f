package api

import (
	"bytes"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the front end's types again")

func TestTheFrontEndsTypesAreCurrent(t *testing.T) {
	const path = "../../frontend/src/api/contract.ts"
	if *update {
		if err := os.WriteFile(path, TypeScript(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(written, TypeScript()) {
		t.Fatal("contract.ts is out of date: run go test ./notebook/api -update")
	}
}

func TestEveryReferenceInOpenAPIResolves(t *testing.T) {
	document, err := OpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	references := regexp.MustCompile(`#/components/schemas/(\w*)`).FindAllSubmatch(document, -1)
	if len(references) == 0 {
		t.Fatal("no references")
	}
	for _, reference := range references {
		if !bytes.Contains(document, []byte("\n   \""+string(reference[1])+"\": {")) {
			t.Errorf("%s is not defined", reference[0])
		}
	}
}

func TestMarshalWritesNoNullLists(t *testing.T) {
	data, err := Marshal(NotebookState{Outputs: []Output{{}}, Run: &Run{}})
	if err != nil || strings.Contains(string(data), "null") {
		t.Fatalf("got %s, %v", data, err)
	}
}
