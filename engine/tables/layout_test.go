package tables_test

import (
	"path/filepath"
	"testing"

	"tarn/engine/tables"
	"tarn/lakehouse"
)

const smallTarget = "(id BIGINT, text STRING) TBLPROPERTIES ('write.target-file-size-bytes' = '1048576')"

// wideRows fill several files of smallTarget, and flag one row in a hundred.
const wideRows = "SELECT id, md5(string(id)) AS text, id % 100 = 0 AS flag FROM range(600000)"

func (h home) storedFiles() int {
	return len(must(filepath.Glob(filepath.Join(h.Lake.Home(), "warehouse", "*", "data", "*"))))
}

func TestALargeWriteMakesFilesOfTheTargetSize(t *testing.T) {
	h := newHome(t, lakehouse.Options{})
	h.create("t", smallTarget)
	table := h.edit("t", func(w *tables.Writer) {
		kept, _, err := w.StageSplit(t.Context(), h.query(wideRows))
		h.check(err)
		w.Append(kept)
	})
	h.expect("594000,594000", "SELECT count(*), count(DISTINCT text) FROM t", table.Scan())
	if files := table.Total("data-files"); files < 2 || int(files) != h.storedFiles() {
		t.Errorf("the table lists %d files, and its folder has %d", files, h.storedFiles())
	}
}

func TestFilesStoredAheadOfACommitAreSafeUntilItIsGivenUp(t *testing.T) {
	for _, commits := range []bool{true, false} {
		h := newHome(t, lakehouse.Options{})
		tx := h.Begin(lakehouse.Author{})
		w := must(tx.Create(named("new"), h.create("t", smallTarget).Definition))
		must(w.Write(t.Context(), h.query("SELECT id, md5(string(id)) AS text FROM range(100000)")))
		h.check(h.Lake.CollectDropped(t.Context()))
		if commits {
			h.check(tx.Commit(t.Context(), nil))
		}
		tx.Close()
		if commits {
			h.expect("100000", "SELECT count(text) FROM t", h.table("new").Scan())
		} else if left := h.storedFiles(); left > 0 {
			t.Errorf("an abandoned write left %d files", left)
		}
	}
}

func TestColumnsThatSwapNamesAreReadByID(t *testing.T) {
	h := newHome(t, lakehouse.Options{})
	h.create("t", "AS SELECT id, id * 10 AS a, id * 100 AS b, 7 AS file_row_number FROM range(1, 4)")
	h.delete("t", "id = 2")
	h.edit("t", func(w *tables.Writer) {
		for _, rename := range [][2]string{{"a", "c"}, {"b", "a"}, {"c", "b"}, {"file_row_number", "seven"}} {
			h.check(w.RenameColumn(rename[0], rename[1]))
		}
	})
	table := h.insert("t", "SELECT 4L AS id, 400L AS a, 40L AS b, 7 AS seven, 'x' AS added")
	h.expect("1; 3; 4", "SELECT id FROM t ORDER BY id", table.Scan())
	h.expect("1,100,10,NULL; 3,300,30,NULL; 4,400,40,x", "SELECT id, a, b, added FROM t ORDER BY id", table.Scan())
}
