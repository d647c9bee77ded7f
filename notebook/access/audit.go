package access

import (
	"strings"

	"tarn/notebook/api"
	"tarn/notebook/workspace"
)

// keptAuditEntries bounds the log, since anyone can add to it by failing to sign in.
const keptAuditEntries = 1_000_000

// Record adds an entry to the audit log.
func (s *Store) Record(entry api.AuditEntry) error {
	clip := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), 1000)], "") }
	return s.db.Write(func(tx workspace.Querier) error {
		err := tx.Exec("INSERT INTO audit (at, account, action, object, detail, status, address) VALUES (?, ?, ?, ?, ?, ?, ?)",
			s.db.Now(), clip(entry.User), entry.Action, clip(entry.Object), clip(entry.Detail), entry.Status, entry.Address)
		if err != nil {
			return err
		}
		return tx.Exec("DELETE FROM audit WHERE id <= last_insert_rowid() - ?", keptAuditEntries)
	})
}

// Audit gives up to 200 entries, newest first.
func (s *Store) Audit(query api.AuditQuery) ([]api.AuditEntry, error) {
	fields := func(e *api.AuditEntry) []any {
		return []any{&e.ID, &e.At, &e.User, &e.Action, &e.Object, &e.Detail, &e.Status, &e.Address}
	}
	return workspace.List(s.db.Querier, fields, `SELECT id, at, account, action, object, detail, status, address FROM audit
		WHERE (?1 = 0 OR id < ?1) AND (?2 = '' OR account = ?2) ORDER BY id DESC LIMIT 200`, query.Before, query.User)
}
