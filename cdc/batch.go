package cdc

import (
	"fmt"
	"strings"
	"time"

	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// Arrival says how a batch of events came.
type Arrival struct {
	UpdateID string
	// At must be later than that of every earlier batch of the target, since it tells which events came late.
	At           time.Time
	IgnoresNulls bool
}

// Events turns Source into the companion's form. A delete keeps only its key and a truncation not even that,
// so that two of them with one sequence are the same event.
func (t Target) Events(arrival Arrival) string {
	payload := each(t.Columns, func(f types.Field) string {
		kept := isUpsert
		if listed(t.Keys, f.Name) {
			kept = "NOT " + isTruncate
		}
		return fmt.Sprintf("CASE WHEN %s THEN %s END AS %[2]s", kept, column("", f))
	})
	return fmt.Sprintf(`SELECT %s, %s, %s, %s AND %t AS %s,
		CASE WHEN %[4]s THEN array_sort(transform(%[7]s, name -> lower(name))) END AS %[7]s,
		%[8]s AS %[9]s, timestamp_micros(%[10]dL) AS %[11]s
		FROM (SELECT *, CASE WHEN %[12]s THEN 'truncate' WHEN %[13]s THEN 'delete' ELSE 'upsert' END AS %[3]s FROM %[14]s)`,
		list(payload), Sequence, operation, isUpsert, arrival.IgnoresNulls, ignoresNulls, ColumnsSet,
		syntax.QuoteString(arrival.UpdateID), updateID, arrival.At.UnixMicro(), receivedAt, Truncates, Deletes, Source)
}

// Inspect gives one row about Batch: whether it holds a truncation, and the key of an event with no sequence.
func (t Target) Inspect() string {
	missing := Sequence + " IS NULL"
	if t.SequenceType.Kind == types.KindStruct {
		missing = all(each(t.SequenceType.Fields, func(f types.Field) string { return column(Sequence, f) + " IS NULL" }))
	}
	return fmt.Sprintf("SELECT count_if(%s) > 0, min(CASE WHEN %s THEN %s END) FROM %s", isTruncate, missing, t.keyText(), Batch)
}

// touched limits a relation to the keys of Batch. A truncation touches every key.
func (t Target) touched(relation string, truncated bool) string {
	if truncated {
		return relation + " AS r"
	}
	return fmt.Sprintf("%s AS r LEFT SEMI JOIN %s AS b ON %s", relation, Batch, same("r", "b", t.keys()))
}

// Gather gives every distinct event of the touched keys, with __cdc_fresh set on those not kept before.
func (t Target) Gather(truncated bool) string {
	stored := columns("", t.CompanionSchema())
	parts := []string{
		fmt.Sprintf("SELECT %s, true AS __cdc_fresh FROM %s", stored, Batch),
		fmt.Sprintf("SELECT %s, false FROM %s WHERE NOT %s", stored, t.touched(Kept, truncated), isTruncate),
	}
	if t.Truncating {
		parts = append(parts, fmt.Sprintf("SELECT %s, false FROM %s WHERE %s", stored, Kept, isTruncate))
	}
	identity := list(each(t.Columns, func(f types.Field) string { return comparableColumn("", f) }),
		[]string{Sequence, operation, ignoresNulls, ColumnsSet})
	return fmt.Sprintf(`SELECT %s, __cdc_fresh FROM (
		SELECT *, row_number() OVER (PARTITION BY %s ORDER BY __cdc_fresh) AS __cdc_copy FROM (%s)) WHERE __cdc_copy = 1`,
		stored, identity, strings.Join(parts, " UNION ALL "))
}

// Fresh gives the events of Known that the companion lacks.
func (t Target) Fresh() string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE __cdc_fresh", columns("", t.CompanionSchema()), Known)
}

// Oddities gives one row about the fresh events of Known: how many came after a newer one of their key, how many
// tied with another, and one tie as text.
func (t Target) Oddities() string {
	keys := columns("", t.keys())
	return fmt.Sprintf(`SELECT coalesce(sum(CASE WHEN %[1]s < __cdc_newest THEN __cdc_new END), 0),
		coalesce(sum(least(__cdc_new, __cdc_n - 1)), 0),
		min(CASE WHEN __cdc_new > 0 AND __cdc_n > 1 THEN concat(%[2]s, ' at sequence ', CAST(%[1]s AS STRING)) END)
		FROM (SELECT %[3]s, %[1]s, __cdc_n, __cdc_new,
			max(CASE WHEN __cdc_n > __cdc_new THEN %[1]s END) OVER (PARTITION BY %[3]s) AS __cdc_newest
			FROM (SELECT %[3]s, %[1]s, count(*) AS __cdc_n, count_if(__cdc_fresh) AS __cdc_new
				FROM %[4]s WHERE NOT %[5]s GROUP BY %[3]s, %[1]s))`,
		Sequence, t.keyText(), keys, Known, isTruncate)
}

// Diff compares the rows that Known implies with those of Current. Rows that agree are left out.
func (t Target) Diff(truncated bool) string {
	identity := t.keys()
	if t.Type == 2 {
		identity = append(identity, types.Field{Name: StartAt, Type: t.SequenceType})
	}
	return fmt.Sprintf(`SELECT %s, n.__cdc_wanted IS NOT NULL AS __cdc_wanted, o.%s, o.%s
		FROM (SELECT *, true AS __cdc_wanted FROM (%s)) AS n FULL JOIN (SELECT r.* FROM %s) AS o ON %s
		WHERE n.__cdc_wanted IS NULL OR o.%[3]s IS NULL OR NOT %[7]s`,
		columns("n", t.Schema()), File, Position, t.Rows(Known), t.touched(Current, truncated),
		same("n", "o", identity), same("n", "o", t.Schema()))
}

// Removed gives the file and position of each row of the target that Changes replaces or deletes.
func Removed() string {
	return fmt.Sprintf("SELECT %s, %s FROM %s WHERE %[2]s IS NOT NULL", File, Position, Changes)
}

// Added gives the target's new rows.
func (t Target) Added() string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE __cdc_wanted", columns("", t.Schema()), Changes)
}

// Counts gives one row: how many of the target's rows Changes inserts, updates and deletes.
func Counts() string {
	return fmt.Sprintf(`SELECT count_if(%[1]s IS NULL), count_if(__cdc_wanted AND %[1]s IS NOT NULL), count_if(NOT __cdc_wanted)
		FROM %[2]s`, Position, Changes)
}
