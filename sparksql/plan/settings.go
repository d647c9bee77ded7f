package plan

import "time"

// Settings are the parts of a session that change what a query means. The zero value is ANSI mode in UTC.
type Settings struct {
	// Legacy is set when spark.sql.ansi.enabled is false.
	Legacy bool
	// Zone is the session's time zone. Nil means UTC.
	Zone *time.Location
	// Now is the instant that current_timestamp gives.
	Now time.Time
	// Catalog, Schema and User are what current_catalog, current_schema and current_user give.
	Catalog, Schema, User string
	// Conf holds the session's other settings by their Spark names.
	Conf map[string]string
}

// Location returns the session's time zone.
func (s Settings) Location() *time.Location {
	if s.Zone == nil {
		return time.UTC
	}
	return s.Zone
}
