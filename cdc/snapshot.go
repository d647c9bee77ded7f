package cdc

import (
	"fmt"

	"tarn/sparksql/types"
)

// SnapshotEvents gives, in the form of Source, the events that take Current to the state in Snapshot. Their
// sequence is the one value in Version.
func (t Target) SnapshotEvents() string {
	live := "true"
	if t.Type == 2 {
		live = EndAt + " IS NULL"
	}
	values := each(t.Columns, func(f types.Field) string {
		return fmt.Sprintf("CASE WHEN s.__cdc_here THEN %s ELSE %s END AS %s", column("s", f), column("c", f), column("", f))
	})
	return fmt.Sprintf(`SELECT %s, %s AS %s, s.__cdc_here IS NULL AS %s, false AS %s, CAST(NULL AS ARRAY<STRING>) AS %s
		FROM (SELECT *, true AS __cdc_here FROM %s) AS s FULL JOIN (SELECT * FROM %s WHERE %s) AS c ON %s
		WHERE s.__cdc_here IS NULL OR c.%s IS NULL OR NOT %s`,
		list(values), "(SELECT * FROM "+Version+")", Sequence, Deletes, Truncates, ColumnsSet,
		Snapshot, Current, live, same("s", "c", t.keys()), Position, same("s", "c", t.values()))
}

// RepeatedKey gives a key, as text, that stands in Snapshot more than once.
func (t Target) RepeatedKey() string {
	return fmt.Sprintf("SELECT %s FROM %s GROUP BY %s HAVING count(*) > 1 LIMIT 1", t.keyText(), Snapshot, columns("", t.keys()))
}
