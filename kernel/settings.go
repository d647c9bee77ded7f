package kernel

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"tarn/engine/define"
	"tarn/engine/exec"
	"tarn/engine/scope"
	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

const memoryKey = "memory_limit"

// memoryLimit lets the setting lower the configured limit, and never raise it.
func memoryLimit(config Config) (int64, error) {
	text, ok := config.Conf[memoryKey]
	if !ok {
		return config.MemoryLimit, nil
	}
	limit, err := humanize.ParseBytes(text)
	if err != nil || limit == 0 || limit > 1<<60 {
		return 0, diag.Errorf(diag.Range{}, "INVALID_CONF_VALUE", "%s must be a size such as 2GB, not '%s'.", memoryKey, text)
	}
	return min(int64(limit), cmp.Or(config.MemoryLimit, int64(limit))), nil
}

// startingContext is that of a session or pipeline before any SET or USE.
func (s *Session) startingContext(catalog, schema string, conf map[string]string) define.Context {
	at := define.Context{}.With(conf).With(s.config.Conf)
	at.Catalog = cmp.Or(catalog, at.Conf["spark.sql.defaultCatalog"], define.DefaultCatalog)
	at.Schema = cmp.Or(schema, at.Conf["spark.sql.catalog."+at.Catalog+".defaultDatabase"], define.DefaultSchema)
	return at
}

// Configure sets the catalog, schema and settings of plain statements afresh. Empty names are the defaults.
func (s *Session) Configure(catalog, schema string, conf map[string]string) error {
	return s.SetContext(s.startingContext(catalog, schema, conf))
}

// Context gives the settings of plain statements as they stand.
func (s *Session) Context() define.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.context
}

// SetContext changes them, unless a setting has a value that it cannot take.
func (s *Session) SetContext(at define.Context) error {
	if _, err := scope.Settings(at); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.context = at
	return nil
}

// Zone gives the session's time zone.
func (s *Session) Zone() *time.Location {
	settings, _ := scope.Settings(s.Context()) // SetContext has checked them.
	return settings.Location()
}

var builtInSettings = map[string]string{scope.ANSIKey: "true", scope.ZoneKey: "UTC"}

// warehouseSettings gives Spark's keys for the names that Databricks SQL has for them.
var warehouseSettings = map[string]string{
	"ANSI_MODE": scope.ANSIKey, "TIMEZONE": scope.ZoneKey, "LEGACY_TIME_PARSER_POLICY": "spark.sql.legacy.timeParserPolicy",
}

// set changes or shows settings. Only showing has a result, so that a script's output is its queries'.
func (s *Session) set(statement *syntax.Set) (exec.Rows, error) {
	at := s.Context()
	if statement.HasValue {
		changed := map[string]string{statement.Key: statement.Value}
		if key, ok := warehouseSettings[strings.ToUpper(statement.Key)]; ok {
			changed[key] = statement.Value
		}
		return exec.Static(nil), s.SetContext(at.With(changed))
	}
	keys := []string{statement.Key}
	if statement.Key == "" {
		keys = slices.Sorted(maps.Keys(at.Conf))
	}
	var rows [][]value.Value
	for _, key := range keys {
		text, ok := at.Conf[key]
		if !ok {
			text = cmp.Or(builtInSettings[key], "<undefined>")
		}
		rows = append(rows, []value.Value{key, text})
	}
	return exec.Static(types.Schema{{Name: "key", Type: types.String}, {Name: "value", Type: types.String}}, rows...), nil
}

func (s *Session) reset(statement *syntax.Reset) error {
	at := s.Context().With(nil)
	maps.DeleteFunc(at.Conf, func(key, _ string) bool { return statement.Key == "" || key == statement.Key })
	at.Conf = define.Context{Conf: s.config.Conf}.With(at.Conf).Conf
	return s.SetContext(at)
}
