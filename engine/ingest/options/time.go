package options

import (
	"errors"

	"tarn/sparksql/calendar"
	"tarn/sparksql/diag"
)

func (o *Options) setZone(value string) error {
	zone, ok := calendar.LoadZone(value)
	if !ok {
		return errors.New("no such time zone is known")
	}
	o.Zone = zone
	return nil
}

func pattern(*Pattern) func(string) error {
	return func(string) error { return diag.Unsupported(diag.Range{}, "date patterns in file options") }
}
