package options

import (
	"time"

	"tarn/sparksql/diag"
)

func (o *Options) setZone(value string) (err error) {
	o.Zone, err = time.LoadLocation(value)
	return err
}

func pattern(*Pattern) func(string) error {
	return func(string) error { return diag.Unsupported(diag.Range{}, "date patterns in file options") }
}
