package plan

import (
	"strings"

	"tarn/sparksql/diag"
)

// fixedSettings would change Spark's answers. Tarn follows each only at the value given here, which is Spark's default.
var fixedSettings = map[string]string{
	"spark.sql.ansi.doubleQuotedIdentifiers":                 "false",
	"spark.sql.decimalOperations.allowPrecisionLoss":         "true",
	"spark.sql.function.concatBinaryAsString":                "false",
	"spark.sql.groupByOrdinal":                               "true",
	"spark.sql.legacy.castComplexTypesToString.enabled":      "false",
	"spark.sql.legacy.charVarcharAsString":                   "false",
	"spark.sql.legacy.exponentLiteralAsDecimal.enabled":      "false",
	"spark.sql.legacy.followThreeValuedLogicInArrayExists":   "true",
	"spark.sql.legacy.interval.enabled":                      "false",
	"spark.sql.legacy.negativeIndexInArrayInsert":            "false",
	"spark.sql.legacy.parser.havingWithoutGroupByAsWhere":    "false",
	"spark.sql.legacy.setopsPrecedence.enabled":              "false",
	"spark.sql.legacy.statisticalAggregate":                  "false",
	"spark.sql.legacy.typeCoercion.datetimeToString.enabled": "false",
	"spark.sql.orderByOrdinal":                               "true",
	"spark.sql.parser.escapedStringLiterals":                 "false",
	"spark.sql.timestampType":                                "TIMESTAMP_LTZ",
}

// Check refuses a setting under which Spark would give other answers than Tarn does.
func (s Settings) Check() error {
	for key, given := range s.Conf {
		if fixed, ok := fixedSettings[key]; ok && !strings.EqualFold(strings.TrimSpace(given), fixed) {
			return diag.Unsupported(diag.Range{}, "%s = %s", key, given).WithHint("Its only value is %s.", fixed)
		}
	}
	return nil
}
