package datetime

import (
	"slices"
	"strings"
	"time"

	"tarn/sparksql/calendar"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/types"
	"tarn/sparksql/value"
)

// field is something that extract reads. Its texts are templates; an empty one means that the source lacks it.
type field struct {
	// function names the functions that read the same, and spellings what extract accepts.
	function, spellings         string
	ofDate, ofWall              string
	ofMonths, ofMicros, ofMixed string
}

func seconds(micros string) string {
	return "CAST(" + micros + " % 60000000 AS DECIMAL(8,0)) * 0.000001"
}

var fields = []field{
	{function: "year", spellings: "YEAR Y YEARS YR YRS", ofDate: "year($1)", ofMonths: "$1 // 12", ofMixed: "year($1)"},
	{spellings: "YEAROFWEEK", ofDate: "isoyear($1)"},
	{function: "quarter", spellings: "QUARTER QTR", ofDate: "quarter($1)"},
	{function: "month", spellings: "MONTH MON MONS MONTHS", ofDate: "month($1)", ofMonths: "$1 % 12", ofMixed: "month($1)"},
	{function: "weekofyear", spellings: "WEEK W WEEKS", ofDate: "week($1)"},
	{function: "day dayofmonth", spellings: "DAY D DAYS", ofDate: "day($1)", ofMicros: "$1 // 86400000000", ofMixed: "day($1) + hour($1) // 24"},
	{function: "dayofweek", spellings: "DAYOFWEEK DOW", ofDate: "dayofweek($1) + 1"},
	{spellings: "DAYOFWEEK_ISO DOW_ISO", ofDate: "isodow($1)"},
	{function: "weekday", ofDate: "isodow($1) - 1"},
	{function: "dayofyear", spellings: "DOY", ofDate: "dayofyear($1)"},
	{function: "hour", spellings: "HOUR H HOURS HR HRS", ofWall: "hour($1)", ofMicros: "$1 // 3600000000 % 24", ofMixed: "hour($1) % 24"},
	{function: "minute", spellings: "MINUTE M MIN MINS MINUTES", ofWall: "minute($1)", ofMicros: "$1 // 60000000 % 60", ofMixed: "minute($1)"},
	{function: "second", ofWall: "second($1)"},
	{spellings: "SECOND S SEC SECONDS SECS", ofWall: seconds("microsecond($1)"), ofMicros: seconds("$1"), ofMixed: seconds("microsecond($1)")},
}

// foldedFields are the fields that can be read from a constant date where a query needs a constant.
var foldedFields = map[string]func(time.Time) int{
	"year": time.Time.Year, "day dayofmonth": time.Time.Day, "dayofyear": time.Time.YearDay,
	"month":     func(at time.Time) int { return int(at.Month()) },
	"quarter":   func(at time.Time) int { return (int(at.Month()) + 2) / 3 },
	"dayofweek": func(at time.Time) int { return int(at.Weekday()) + 1 },
}

func fieldFunctions() []fn.Entry {
	const takes = "field const string, source any"
	from := func(c *fn.Call, args []string) string { return c.Name + "(" + args[0] + " FROM " + args[1] + ")" }
	entries := []fn.Entry{
		{Name: "extract datepart", Takes: takes, Nulls: fn.Total, Resolve: resolveExtract, Print: printExtract, Label: from},
		{Name: "date_part", Takes: takes, Nulls: fn.Total, Resolve: resolveExtract, Print: printExtract},
		{Name: "dayname", Takes: "date date", Returns: "string", Nulls: fn.Total, SQL: "strftime($1, '%a')"},
		{Name: "monthname", Takes: "date date", Returns: "string", Nulls: fn.Total, SQL: "strftime($1, '%b')"},
	}
	for _, f := range fields {
		entry := fn.Entry{Name: f.function, Takes: "date date", Returns: "int", Nulls: fn.Total, SQL: f.ofDate}
		if f.ofWall != "" {
			entry.Takes = "timestamp " + anyTimestamp
			entry.Print = func(p *fn.Printing) string { return p.Out.Template(f.ofWall, wall(p, p.SQL(0), 0)) }
		}
		if read := foldedFields[f.function]; read != nil {
			entry.Go = func(_ *fn.Call, args []value.Value) (value.Value, error) {
				return int64(read(calendar.Civil(days(args[0])))), nil
			}
		}
		if f.function != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func resolveExtract(c *fn.Call) error {
	name, ok := c.Text(0)
	if !ok {
		c.T, c.State = types.Double, "NULL"
		return nil
	}
	var f field
	for _, each := range fields {
		if slices.Contains(strings.Fields(each.spellings), strings.ToUpper(name)) {
			f = each
		}
	}
	template, err := f.template(c)
	if err == nil && template == "" {
		err = fn.Fail("INVALID_EXTRACT_FIELD", "Cannot extract `%s` from a value of the type %s.", name, c.Arg(1).Quoted())
	}
	source, unit := c.Arg(1), strings.ToLower(strings.SplitN(f.spellings, " ", 2)[0])
	switch {
	case unit == "second":
		c.T = types.Decimal(8, 6)
	case source.IsDatetime() || unit == "year" || unit == "day":
		c.T = types.Int
	default:
		c.T = types.Byte
	}
	c.State = template
	return err
}

// template casts the source to the type that the field is read from, and returns the text that reads it.
func (f field) template(c *fn.Call) (string, error) {
	source := c.Arg(1)
	switch {
	case source.IsInterval():
		for unit := source.From; unit <= source.To; unit++ {
			if strings.HasPrefix(f.spellings, strings.ToUpper(unit.String())+" ") {
				return f.ofMonths + f.ofMicros, nil
			}
		}
		return "", nil
	case source.Kind == types.KindCalendarInterval:
		return f.ofMixed, nil
	case !types.CanPass(source, types.Date):
		return "", c.WrongType(1, "a date, a timestamp or an interval")
	case f.ofWall == "":
		c.CastArg(1, types.Date)
	case !source.IsTimestamp():
		c.CastArg(1, types.Timestamp)
	}
	return f.ofDate + f.ofWall, nil
}

func printExtract(p *fn.Printing) string {
	return p.Out.Template(p.State.(string), wall(p, p.SQL(1), 1))
}
