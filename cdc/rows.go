package cdc

import (
	"fmt"
	"strings"

	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
)

// Rows gives the target's rows for a relation of distinct events. It is the definition of both SCD types.
func (t Target) Rows(events string) string {
	if t.Type == 1 {
		return t.latest(events)
	}
	// A version shows the values of its last event, and ends where the next version or a delete begins.
	return fmt.Sprintf(`SELECT %[1]s, __cdc_start AS %[2]s, __cdc_next AS %[3]s FROM (
		SELECT *, max(CASE WHEN __cdc_opens THEN %[4]s END) OVER (%[5]s ROWS UNBOUNDED PRECEDING) AS __cdc_start,
			lead(%[4]s) OVER (%[5]s) AS __cdc_next, lead(__cdc_opens OR %[6]s) OVER (%[5]s) AS __cdc_closed
		FROM (%[7]s)) WHERE %[8]s AND coalesce(__cdc_closed, true)`,
		columns("", t.Columns), StartAt, EndAt, Sequence, t.byKey(), isDelete, t.steps(events), isUpsert)
}

func (t Target) latest(events string) string {
	// Whole events need no pass to settle ties first: the newest one's rivals sort straight behind it.
	candidates, order := t.surviving(events), Sequence+" DESC, "+t.tieOrder()
	if t.Partial {
		candidates, order = t.settled(events), Sequence+" DESC"
	}
	return fmt.Sprintf(`SELECT %s FROM (SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s) AS __cdc_age FROM (%s))
		WHERE __cdc_age = 1 AND %s`, columns("", t.Columns), columns("", t.keys()), order, candidates, isUpsert)
}

// surviving drops truncations, and the events that they erase.
func (t Target) surviving(events string) string {
	if !t.Truncating {
		return "SELECT * FROM " + events
	}
	return fmt.Sprintf("SELECT * FROM %s WHERE NOT %s AND NOT %s", events, isTruncate, erased(events))
}

func erased(events string) string {
	return fmt.Sprintf("coalesce(%[1]s < (SELECT max(%[1]s) FROM %[2]s WHERE %[3]s), false)", Sequence, events, isTruncate)
}

// tieOrder puts the winner of a tie first: a delete, then the greater row by column order.
func (t Target) tieOrder() string {
	greater := each(t.values(), func(f types.Field) string { return comparableColumn("", f) + " DESC" })
	return list([]string{isDelete + " DESC"}, greater, []string{ignoresNulls, ColumnsSet})
}

func (t Target) tieRank() string {
	return fmt.Sprintf("row_number() OVER (PARTITION BY %s, %s ORDER BY %s)", columns("", t.keys()), Sequence, t.tieOrder())
}

// settled gives one event for each key and sequence, holding the whole row as it stands after that event.
func (t Target) settled(events string) string {
	values := each(t.Columns, func(f types.Field) string {
		if !t.Partial || listed(t.Keys, f.Name) {
			return column("", f)
		}
		return t.carried(f.Name, column("", f), f.Type) + " AS " + column("", f)
	})
	return fmt.Sprintf("SELECT %s, %s, %s FROM (SELECT *, %s AS __cdc_rank FROM (%s)) WHERE __cdc_rank = 1",
		list(values), Sequence, operation, t.tieRank(), t.surviving(events))
}

// carried is the value at a path into the named column, as the last event that set it left it. A delete sets
// everything to NULL, so nothing is carried across one.
func (t Target) carried(name, path string, of types.Type) string {
	sets := fmt.Sprintf("coalesce(array_contains(%s, %s), %[1]s IS NULL)", ColumnsSet, syntax.QuoteString(strings.ToLower(name)))
	nullKeeps := !listed(t.NullOverwrites, name)
	if nullKeeps {
		sets += fmt.Sprintf(" AND NOT (%s AND %s IS NULL)", ignoresNulls, path)
	}
	last := func(value string) string {
		// The struct keeps a NULL that was set apart from one that was not.
		return fmt.Sprintf("(last_value(CASE WHEN %s THEN named_struct('v', %s) END) IGNORE NULLS OVER (%s ROWS UNBOUNDED PRECEDING)).v",
			sets, value, t.byKey())
	}
	if of.Kind != types.KindStruct || !nullKeeps {
		return last(path)
	}
	fields := each(of.Fields, func(f types.Field) string {
		return syntax.QuoteString(f.Name) + ", " + t.carried(name, column(path, f), f.Type)
	})
	return fmt.Sprintf("CASE WHEN %s THEN named_struct(%s) END", last(path+" IS NOT NULL"), list(fields))
}

// steps adds to each settled event how it differs from the one before: whether the key was live, whether any value
// changed, and whether it opens a version.
func (t Target) steps(events string) string {
	unchanged := func(fields types.Schema) string {
		return all(each(fields, func(f types.Field) string {
			return fmt.Sprintf("%[1]s <=> lag(%[1]s) OVER (%[2]s)", comparableColumn("", f), t.byKey())
		}))
	}
	live := fmt.Sprintf("coalesce(lag(%s) OVER (%s), false)", isUpsert, t.byKey())
	return fmt.Sprintf(`SELECT *, %[1]s AS __cdc_was_live, %[2]s AS __cdc_unchanged, %[3]s AND NOT (%[1]s AND %[4]s) AS __cdc_opens
		FROM (%[5]s)`, live, unchanged(t.values()), isUpsert, unchanged(t.tracked()), t.settled(events))
}
