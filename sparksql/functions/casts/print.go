package casts

import (
	"fmt"
	"strings"

	"tarn/sparksql/calendar"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/plan"
	"tarn/sparksql/syntax"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// SQL prints Spark's cast of a DuckDB text.
func SQL(out *fn.Output, sql string, from, to types.Type, mode plan.CastMode) string {
	c := cast{out: out, from: from, to: to, mode: mode}
	switch {
	case from.Equal(to):
		return sql
	case from.Kind == types.KindNull:
		return fn.As(sql, to)
	case to.IsNested() && from.Kind == to.Kind:
		return c.nested(sql)
	default:
		return "(" + out.Template(c.template(), sql) + ")"
	}
}

// cast prints templates over $1.
type cast struct {
	out      *fn.Output
	from, to types.Type
	mode     plan.CastMode
}

func (c cast) template() string {
	switch from, to := c.from, c.to; {
	case from.Kind == types.KindVariant || to.Kind == types.KindVariant:
		return c.inGo()
	case to.Kind == types.KindString:
		return c.toString()
	case from.Kind == types.KindString:
		return c.fromString()
	case from.IsNumeric() && to.IsNumeric():
		return c.number()
	case from.IsNumeric() && to.Kind == types.KindBoolean:
		return "$1 <> 0"
	case from.Kind == types.KindBoolean && to.IsNumeric():
		return c.native("CAST($1 AS TINYINT)")
	case from.IsDatetime() && to.Kind == types.KindTimestamp:
		return c.out.Instant(fn.As("$1", to), c.out.Settings.Location())
	case from.IsDatetime() && to.IsDatetime():
		return fn.As(c.wall(), to)
	case from.Kind == types.KindTimestamp && to.Kind == types.KindLong:
		return "epoch_us(date_trunc('second', $1)) // 1000000"
	case from.Kind == types.KindTimestamp && to.Kind == types.KindDouble:
		return "epoch_us($1) / 1e6"
	case from.IsIntegral() && to.Kind == types.KindTimestamp:
		return c.when("$1 BETWEEN -9000000000000 AND 9000000000000", "make_timestamp(CAST($1 AS BIGINT) * 1000000)")
	case from.IsInterval() && from.Kind == to.Kind && to.To >= from.To:
		return "$1"
	default:
		return c.inGo()
	}
}

func (c cast) inGo() string {
	caster := fn.Caster(c.out.Settings, c.mode)
	f := fn.GoFunc{Name: "cast", Args: []types.Type{c.from}, Result: c.to, Eval: func(args []value.Value) (value.Value, error) {
		return caster.Cast(args[0], c.from, c.to)
	}}
	if c.from.Kind == types.KindString && c.to.Kind == types.KindTimestamp {
		f.Day = caster.Now.In(caster.Zone).Format("20060102")
	}
	return c.out.CallGo(f, fmt.Sprint(c.mode, caster.Zone), "$1")
}

// when takes the native text for the values that meet the condition, and leaves the odd ones to Go.
func (c cast) when(condition, native string) string {
	return "CASE WHEN " + condition + " THEN " + native + " WHEN $1 IS NOT NULL THEN " + c.inGo() + " END"
}

// orGo leaves to Go the values for which the native text gives NULL.
func (c cast) orGo(native string) string {
	return "coalesce(" + native + ", CASE WHEN $1 IS NOT NULL THEN " + c.inGo() + " END)"
}

// native is DuckDB's cast, which fails only in ANSI mode.
func (c cast) native(sql string) string {
	if c.mode == plan.CastANSI {
		return fn.As(sql, c.to)
	}
	return c.try(sql)
}

func (c cast) try(sql string) string { return "TRY_" + fn.As(sql, c.to) }

func (c cast) wall() string {
	if c.from.Kind == types.KindTimestamp {
		return c.out.Wall("$1", c.out.Settings.Location())
	}
	return "$1"
}

func (c cast) number() string {
	switch from, to := c.from, c.to; {
	case to.IsIntegral() && from.IsIntegral() && to.Kind > from.Kind, to.IsFloating() && from.IsIntegral(),
		from.Kind == types.KindFloat && to.Kind == types.KindDouble:
		return fn.As("$1", to)
	case to.IsIntegral():
		whole := "trunc($1)"
		if from.IsIntegral() {
			whole = "$1"
		}
		return c.orGo(c.try(whole))
	case to.Kind == types.KindDecimal && from.IsFloating():
		// Spark rounds the printed digits, not the binary fraction.
		digits := "CAST(CAST($1 AS DOUBLE) AS VARCHAR)"
		return c.orGo("CASE WHEN $1 = 0 OR abs($1) BETWEEN 0.001 AND 1e15 THEN " + c.try(digits) + " END")
	case to.Kind == types.KindDecimal:
		return c.native("$1")
	case from.Kind == types.KindDouble:
		return c.orGo(c.try("$1"))
	default:
		return c.decimalToFloating()
	}
}

// exactDigits is how many digits a double always holds; DuckDB's conversion of a longer decimal can round twice.
const exactDigits = 15

func (c cast) decimalToFloating() string {
	byDigits := fn.As("CAST($1 AS VARCHAR)", c.to)
	switch {
	case c.to.Kind == types.KindFloat || c.from.Scale > exactDigits:
		return byDigits
	case c.from.Precision <= exactDigits:
		return fn.As("$1", c.to)
	default:
		return fmt.Sprintf("CASE WHEN abs($1) < 1%s THEN CAST($1 AS DOUBLE) ELSE %s END", strings.Repeat("0", exactDigits-c.from.Scale), byDigits)
	}
}

func (c cast) toString() string {
	const text = "CAST($1 AS VARCHAR)"
	switch from := c.from; {
	case from.IsIntegral(), from.Kind == types.KindBoolean:
		return text
	case from.Kind == types.KindDecimal && from.Precision > from.Scale && (from.Scale <= 6 || c.mode != plan.CastLegacy):
		return text
	case from.IsFloating():
		return c.when("$1 = 0 OR abs($1) BETWEEN 0.0011 AND 9999999", text)
	case from.IsDatetime():
		return c.when("$1 BETWEEN DATE '0001-01-02' AND DATE '9999-12-30'", fn.As(c.wall(), types.String))
	case from.Kind == types.KindBinary:
		return c.orGo("TRY(decode($1))")
	default:
		return c.inGo()
	}
}

// fromString lets DuckDB read only the spellings on which it agrees with Spark.
func (c cast) fromString() string {
	parsed := c.try("$1")
	spelt := func(pattern string) string {
		return "CASE WHEN regexp_full_match($1, '" + pattern + "') THEN " + parsed + " END"
	}
	const date, clock = `\d{4}-\d\d-\d\d`, `[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?`
	switch to := c.to; {
	case to.Kind == types.KindBinary:
		return "encode($1)"
	case to.Kind == types.KindCalendarInterval:
		return c.out.CallGo(fn.GoFunc{Name: "interval", Args: []types.Type{c.from}, Result: to, Eval: parseInterval}, "", "$1")
	case to.IsIntegral(), to.Kind == types.KindBoolean:
		return c.when("CAST("+parsed+" AS VARCHAR) = $1", parsed)
	case to.Kind == types.KindDate:
		return c.when("strlen($1) = 10 AND CAST("+parsed+" AS VARCHAR) = $1", parsed)
	case to.IsNumeric():
		return c.orGo(spelt(`-?\d{1,18}(?:\.\d{1,18})?`))
	case to.Kind == types.KindTimestampNTZ, to.Kind == types.KindTimestamp && calendar.IsUTC(c.out.Settings.Location()):
		return c.orGo(spelt(date + "(?:" + clock + "Z?)?"))
	default:
		return c.inGo()
	}
}

// parseInterval gives NULL for what is no interval, even in ANSI mode, as Spark does.
func parseInterval(args []value.Value) (value.Value, error) {
	text, _ := args[0].(string)
	if interval, err := syntax.ParseInterval(text); err == nil {
		return interval, nil
	}
	return nil, nil
}

func (c cast) nested(sql string) string {
	if fn.TypeName(c.from) == fn.TypeName(c.to) && !differsWithin(c.from, c.to) {
		return sql
	}
	part := func(sql string, from, to types.Type) string { return SQL(c.out, sql, from, to, c.mode) }
	each := c.out.Variable()
	switch c.to.Kind {
	case types.KindArray:
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", sql, each, part(each, *c.from.Elem, *c.to.Elem))
	case types.KindMap:
		key, elem := part(fn.FieldOf(each, 0), *c.from.Key, *c.to.Key), part(fn.FieldOf(each, 1), *c.from.Elem, *c.to.Elem)
		return fn.As(fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: row(%s, %s)))", sql, each, key, elem), c.to)
	default:
		fields := make([]string, len(c.to.Fields))
		for i, field := range c.to.Fields {
			fields[i] = part(fn.FieldOf(each, i), c.from.Fields[i].Type, field.Type)
		}
		return fmt.Sprintf("invoke(lambda %s: CASE WHEN %[1]s IS NOT NULL THEN %s END, %s)", each, fn.Pack(c.to, fields...), sql)
	}
}

// differsWithin reports whether two types differ in more than the case of their fields' names.
func differsWithin(a, b types.Type) bool { return !strings.EqualFold(a.DDL(), b.DDL()) }
