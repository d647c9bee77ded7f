package cdc

import (
	"fmt"

	"tarn/sparksql/types"
)

// History lists the events of Kept with the update that brought each and what each did.
func (t Target) History() string {
	opened, changed, late := "'opened a version'", "'changed the version in place'", "concat('came late, ', __cdc_effect)"
	if t.Type == 1 {
		opened, changed = "CASE WHEN s.__cdc_was_live THEN 'updated' ELSE 'inserted' END", "'updated'"
		if !t.Partial {
			late = "'came late'"
		}
	}
	keys := columns("", t.keys())
	ranked := fmt.Sprintf(`SELECT *, %[1]s AS __cdc_rank, %[2]s AS __cdc_erased,
		min(%[3]s) OVER (PARTITION BY %[4]s ORDER BY %[5]s DESC) < min(%[3]s) OVER (PARTITION BY %[4]s, %[5]s) AS __cdc_late
		FROM %[6]s`, t.tieRank(), erased(Kept), receivedAt, keys, Sequence, Kept)
	moment := append(t.keys(), types.Field{Name: Sequence, Type: t.SequenceType})
	explained := fmt.Sprintf(`SELECT e.*, CASE
			WHEN e.%[1]s THEN 'truncated the table'
			WHEN e.__cdc_erased THEN 'erased by a truncation'
			WHEN e.__cdc_rank > 1 THEN 'lost a tie'
			WHEN e.%[2]s THEN 'deleted'
			WHEN s.__cdc_opens THEN %[3]s
			WHEN s.__cdc_unchanged THEN 'changed nothing'
			ELSE %[4]s END AS __cdc_effect
		FROM (%[5]s) AS e LEFT JOIN (%[6]s) AS s ON %[7]s`,
		isTruncate, isDelete, opened, changed, ranked, t.steps(Kept), same("e", "s", moment))
	return fmt.Sprintf(`SELECT %[1]s, %[2]s AS _sequence, %[3]s AS _operation,
		CASE WHEN __cdc_late AND __cdc_rank = 1 AND NOT %[4]s THEN %[5]s ELSE __cdc_effect END AS _effect,
		%[6]s AS _update_id, %[7]s AS _at
		FROM (%[8]s) ORDER BY %[9]s, %[2]s, __cdc_rank`,
		columns("", t.Columns), Sequence, operation, isTruncate, late, updateID, receivedAt, explained, keys)
}
