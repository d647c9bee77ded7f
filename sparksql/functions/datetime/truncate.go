package datetime

import (
	"cmp"
	"strings"

	"tarn/sparksql/calendar"
	"tarn/sparksql/functions/fn"
	"tarn/sparksql/value"
)

var truncations = []fn.Entry{
	{Name: "trunc", Takes: "date date, unit string", Returns: "date", Go: truncateDate, Print: func(p *fn.Printing) string {
		if name, _ := p.Text(1); dateLevel(name) != "" {
			return p.Expand("date_trunc('" + dateLevel(name) + "', $1)")
		}
		return p.Expand("$go")
	}},
	{Name: "date_trunc", Takes: "unit string, timestamp timestamp", Returns: "timestamp", Go: truncateTimestamp, Print: func(p *fn.Printing) string {
		if name, _ := p.Text(0); level(name) != "" {
			return inUTC("date_trunc('" + level(name) + "', $2)")(p)
		}
		return p.Expand("$go")
	}},
}

var levelSpellings = map[string]string{"YYYY": "YEAR", "YY": "YEAR", "MM": "MONTH", "MON": "MONTH", "DD": "DAY"}

// level returns the name of a unit to truncate to, or nothing.
func level(name string) string {
	name = strings.ToUpper(name)
	name = cmp.Or(levelSpellings[name], name)
	if _, ok := units[name]; !ok || name == "DAYOFYEAR" {
		return ""
	}
	return name
}

func dateLevel(name string) string {
	if step := units[level(name)]; step.months == 0 && step.micros <= calendar.Day {
		return ""
	}
	return level(name)
}

func startOf(day int32, step unit) int32 {
	at := calendar.Civil(day)
	switch {
	case step.months > 0:
		day, _ = calendar.MakeDate(at.Year(), int(at.Month())-int(at.Month()-1)%int(step.months), 1)
	case step.micros > calendar.Day:
		day -= int32(at.Weekday()+6) % 7
	}
	return day
}

func truncateDate(_ *fn.Call, args []value.Value) (value.Value, error) {
	step, ok := units[dateLevel(args[1].(string))]
	if !ok {
		return nil, nil
	}
	return value.Date(startOf(days(args[0]), step)), nil
}

func truncateTimestamp(c *fn.Call, args []value.Value) (value.Value, error) {
	step, ok := units[level(args[0].(string))]
	if !ok {
		return nil, nil
	}
	local := calendar.Wall(micros(args[1]), c.Zone())
	if step.months == 0 && step.micros <= calendar.Day {
		return value.Timestamp(calendar.InstantNear(local-calendar.FloorMod(local, step.micros), micros(args[1]), c.Zone())), nil
	}
	return value.Timestamp(calendar.Instant(int64(startOf(calendar.DayOf(local), step))*calendar.Day, c.Zone())), nil
}
