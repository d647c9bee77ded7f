package options

import (
	"cmp"
	"errors"
	"time"

	"tarn/sparksql/calendar"
)

func (o *Options) setZone(value string) error {
	zone, ok := calendar.LoadZone(value)
	if !ok {
		return errors.New("no such time zone is known")
	}
	o.Zone = zone
	return nil
}

func pattern(to *Pattern, loose bool) func(string) error {
	return func(value string) error {
		compiled, err := calendar.CompileForParsing(value)
		*to = func(text string, zone *time.Location) (time.Time, bool) {
			stamp, ok := compiled.Parse(text)
			if !ok && loose {
				stamp, ok = compiled.ParseLoosely(text, time.Now())
			}
			if !ok {
				return time.Time{}, false
			}
			return time.UnixMicro(stamp.Instant(zone, time.Unix(0, 0))).In(cmp.Or(stamp.Zone, zone)), true
		}
		return err
	}
}
