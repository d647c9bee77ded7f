package plan

import (
	"maps"
	"slices"
	"strings"

	"tarn/sparksql/diag"
)

// settingValues lists the settings that change Spark's answers, each with the values that Tarn follows, Spark's default
// first. Those that only make Spark accept or refuse more queries are left out, since they give no other answer.
var settingValues = map[string]string{
	"spark.databricks.delta.schema.autoMerge.enabled":         "false true",
	"spark.sql.ansi.doubleQuotedIdentifiers":                  "false",
	"spark.sql.ansi.relationPrecedence":                       "false",
	"spark.sql.binaryOutputStyle":                             "HEX_DISCRETE",
	"spark.sql.caseSensitive":                                 "false",
	"spark.sql.charAsVarchar":                                 "false",
	"spark.sql.chunkBase64String.enabled":                     "true",
	"spark.sql.columnNameOfCorruptRecord":                     "_corrupt_record",
	"spark.sql.decimalOperations.allowPrecisionLoss":          "true",
	"spark.sql.function.concatBinaryAsString":                 "false",
	"spark.sql.function.eltOutputAsString":                    "false",
	"spark.sql.groupByOrdinal":                                "true",
	"spark.sql.icu.caseMappings.enabled":                      "true",
	"spark.sql.json.enableExactStringParsing":                 "true",
	"spark.sql.json.enablePartialResults":                     "true",
	"spark.sql.jsonGenerator.ignoreNullFields":                "true false",
	"spark.sql.legacy.castComplexTypesToString.enabled":       "false",
	"spark.sql.legacy.charVarcharAsString":                    "false",
	"spark.sql.legacy.consecutiveStringLiterals.enabled":      "false",
	"spark.sql.legacy.createEmptyCollectionUsingStringType":   "false",
	"spark.sql.legacy.ctePrecedencePolicy":                    "CORRECTED EXCEPTION",
	"spark.sql.legacy.decimal.retainFractionDigitsOnTruncate": "false",
	"spark.sql.legacy.disableMapKeyNormalization":             "false",
	"spark.sql.legacy.exponentLiteralAsDecimal.enabled":       "false",
	"spark.sql.legacy.followThreeValuedLogicInArrayExists":    "true",
	"spark.sql.legacy.fromDayTimeString.enabled":              "false",
	"spark.sql.legacy.groupingIdWithAppendedUserGroupBy":      "false",
	"spark.sql.legacy.histogramNumericPropagateInputType":     "true",
	"spark.sql.legacy.integerGroupingId":                      "false",
	"spark.sql.legacy.interval.enabled":                       "false",
	"spark.sql.legacy.json.allowEmptyString.enabled":          "false",
	"spark.sql.legacy.literal.pickMinimumPrecision":           "true",
	"spark.sql.legacy.lpadRpadAlwaysReturnString":             "false",
	"spark.sql.legacy.negativeIndexInArrayInsert":             "false",
	"spark.sql.legacy.noCharPaddingInPredicate":               "false",
	"spark.sql.legacy.parquet.nanosAsLong":                    "false",
	"spark.sql.legacy.parseNullPartitionSpecAsStringLiteral":  "false",
	"spark.sql.legacy.parser.havingWithoutGroupByAsWhere":     "false",
	"spark.sql.legacy.percentileDiscCalculation":              "false",
	"spark.sql.legacy.scalarSubqueryCountBugBehavior":         "false",
	"spark.sql.legacy.setopsPrecedence.enabled":               "false",
	"spark.sql.legacy.sizeOfNull":                             "true false",
	"spark.sql.legacy.statisticalAggregate":                   "false",
	"spark.sql.legacy.timeParserPolicy":                       "CORRECTED LEGACY EXCEPTION",
	"spark.sql.legacy.truncateForEmptyRegexSplit":             "false",
	"spark.sql.legacy.typeCoercion.datetimeToString.enabled":  "false",
	"spark.sql.legacy.useCurrentConfigsForView":               "false",
	"spark.sql.mapKeyDedupPolicy":                             "EXCEPTION LAST_WIN",
	"spark.sql.orderByOrdinal":                                "true",
	"spark.sql.parquet.binaryAsString":                        "false",
	"spark.sql.parquet.inferTimestampNTZ.enabled":             "true",
	"spark.sql.parquet.int96AsTimestamp":                      "true",
	"spark.sql.parquet.int96TimestampConversion":              "false",
	"spark.sql.parser.escapedStringLiterals":                  "false",
	"spark.sql.parser.quotedRegexColumnNames":                 "false",
	"spark.sql.preserveCharVarcharTypeInfo":                   "false",
	"spark.sql.retainGroupColumns":                            "true",
	"spark.sql.sources.partitionColumnTypeInference.enabled":  "true",
	"spark.sql.sources.partitionOverwriteMode":                "static dynamic",
	"spark.sql.streaming.multipleWatermarkPolicy":             "min",
	"spark.sql.timestampType":                                 "TIMESTAMP_LTZ",
	"spark.sql.variant.allowDuplicateKeys":                    "false true",
	"spark.sql.variable.substitute":                           "true",
}

// Check refuses a setting under which Spark would give other answers than Tarn does.
func (s Settings) Check() error {
	for _, key := range slices.Sorted(maps.Keys(s.Conf)) {
		followed, given := strings.Fields(settingValues[key]), s.Conf[key]
		isGiven := func(each string) bool { return strings.EqualFold(each, strings.TrimSpace(given)) }
		switch {
		case len(followed) == 0 || slices.ContainsFunc(followed, isGiven):
		case len(followed) == 1:
			return diag.Unsupported(diag.Range{}, "%s = %s", key, given).WithHint("Its only value is %s.", followed[0])
		default:
			return diag.Unsupported(diag.Range{}, "%s = %s", key, given).WithHint("Its values are %s.", strings.Join(followed, ", "))
		}
	}
	return nil
}
