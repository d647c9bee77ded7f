package cdc

import (
	"fmt"
	"time"
)

// Expired gives the file and position of the events of Kept that came before a time and that the target's present
// rows do not depend on. Once they are gone, an older event that arrives later is taken as news.
func (t Target) Expired(before time.Time) string {
	old := fmt.Sprintf("%s < timestamp_micros(%dL)", receivedAt, before.UnixMicro())
	keys := columns("", t.keys())
	needless := old + " AND __cdc_rank > 1"
	if t.Type == 1 {
		// What a tombstone buries must go with it, whatever its age, or the key would come back.
		needless += fmt.Sprintf(" OR %[1]s <= max(CASE WHEN %[2]s AND %[3]s THEN %[1]s END) OVER (PARTITION BY %[4]s)",
			Sequence, isDelete, old, keys)
	}
	if t.Type == 1 && !t.Partial {
		needless += fmt.Sprintf(" OR %[1]s AND %[2]s < max(%[2]s) OVER (PARTITION BY %[3]s)", old, Sequence, keys)
	}
	return fmt.Sprintf(`SELECT %[1]s, %[2]s FROM (SELECT %[1]s, %[2]s, %[3]s AS __cdc_needless
		FROM (SELECT *, %[4]s AS __cdc_rank FROM %[5]s WHERE NOT %[6]s)) WHERE __cdc_needless`,
		File, Position, needless, t.tieRank(), Kept, isTruncate)
}

// Purged gives the file and position of every event of the keys in Erased.
func (t Target) Purged() string {
	return fmt.Sprintf("SELECT %s, %s FROM %s AS k LEFT SEMI JOIN %s AS e ON %s WHERE NOT %s",
		File, Position, Kept, Erased, same("k", "e", t.keys()), isTruncate)
}

// PartlyErased gives a key, as text, that has some of its rows of Current in Erased and some not.
func (t Target) PartlyErased() string {
	keys := columns("", t.keys())
	return fmt.Sprintf(`SELECT %[1]s FROM (
		SELECT %[2]s, 1 AS __cdc_n FROM %[3]s AS c LEFT SEMI JOIN %[4]s AS e ON %[5]s UNION ALL SELECT %[2]s, -1 FROM %[4]s)
		GROUP BY %[2]s HAVING sum(__cdc_n) > 0 LIMIT 1`, t.keyText(), keys, Current, Erased, same("c", "e", t.keys()))
}
