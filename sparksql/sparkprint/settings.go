package sparkprint

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tarn/sparksql/diag"
	"tarn/sparksql/functions/datetime"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/types"
)

const (
	ansiKey = "spark.sql.ansi.enabled"
	zoneKey = "spark.sql.session.timeZone"
)

// followed are the other settings that Tarn's functions obey, with their defaults.
var followed = []struct{ key, standard, functions string }{
	{datetime.ParserPolicy, "CORRECTED", "to_date to_timestamp try_to_timestamp unix_timestamp to_unix_timestamp date_format from_unixtime"},
	{"spark.sql.mapKeyDedupPolicy", "EXCEPTION", "map map_concat map_from_arrays map_from_entries str_to_map transform_keys"},
	{"spark.sql.legacy.sizeOfNull", "true", "size cardinality"},
	{"spark.sql.jsonGenerator.ignoreNullFields", "true", "to_json"},
}

// Conf gives the settings of the Spark session that a printed plan must run in. It has defaults too, since a
// cluster's own settings must not change an answer.
func Conf(settings plan.Settings) map[string]string {
	conf := map[string]string{
		ansiKey: strconv.FormatBool(!settings.Legacy),
		zoneKey: settings.Location().String(),

		"spark.sql.caseSensitive":                        "false",
		"spark.sql.decimalOperations.allowPrecisionLoss": "true",
		"spark.sql.parser.escapedStringLiterals":         "false",
		"spark.sql.timestampType":                        "TIMESTAMP_LTZ",
		"spark.sql.variable.substitute":                  "false",
	}
	for _, setting := range followed {
		conf[setting.key] = cmp.Or(settings.Conf[setting.key], setting.standard)
	}
	return conf
}

// Check reports what Spark could not run of a plan, without looking at its scans.
func Check(root plan.Relation, settings plan.Settings) error {
	_, err := Print(root, Options{Settings: settings, Scan: func(*plan.Scan, []int) (string, error) { return "", nil }})
	session := Conf(settings)
	plan.Walk(root, func(node plan.Relation) bool {
		for _, e := range plan.Exprs(node) {
			plan.WalkExpr(e, func(e plan.Expr) bool {
				if key, at := otherSetting(e, session); key != "" && err == nil {
					err = diag.Unsupported(at, "two values of %s within one flow on a Spark cluster", key).
						WithHint("Give the flow the same setting as the views and functions that it uses.")
				}
				return err == nil
			})
		}
		return err == nil
	})
	return err
}

// otherSetting names a setting that an expression depends on, and was resolved under with another value than the session's.
func otherSetting(e plan.Expr, session map[string]string) (key string, at diag.Range) {
	if cast, ok := e.(*plan.Cast); ok && cast.Mode == plan.CastLegacy && session[ansiKey] == "true" {
		return ansiKey, at
	}
	call, ok := e.(*plan.Call)
	if !ok || fn.Of(call) == nil {
		return "", at
	}
	keys, own := []string{ansiKey}, Conf(fn.Of(call).Settings)
	isInstant := func(e plan.Expr) bool { return e.Type().Kind == types.KindTimestamp }
	if isInstant(call) || slices.ContainsFunc(call.Args, isInstant) || strings.Contains(call.Name, "unix") {
		keys = append(keys, zoneKey)
	}
	for _, setting := range followed {
		if slices.Contains(strings.Fields(setting.functions), call.Name) {
			keys = append(keys, setting.key)
		}
	}
	for _, key := range keys {
		if !strings.EqualFold(own[key], session[key]) {
			return key, call.At
		}
	}
	return "", at
}
