package calendar

import (
	"testing"
	"time"

	"tarn/sparksql/diag"
)

// FuzzPattern holds that a pattern compiles or is refused by name, and then reads any text. After fields that fix an
// instant, whatever else it writes must read back as that instant or not at all.
func FuzzPattern(f *testing.F) {
	f.Add("yyyy-MM-dd['T'HH:mm[:ss[.SSS]]][XXX]", "2024-02-29T01:02:03.4+05:30", int32(1709168523))
	f.Add("d MMMM yy, h:mm a z", "1 March 99, 12:00 AM PST", int32(-1))
	f.Add("G DDD kk VV O Z", "AD 366 24 Europe/Paris GMT+1 -0100", int32(0))
	f.Fuzz(func(t *testing.T, pattern, text string, seconds int32) {
		instant := int64(seconds) * Second
		for _, whole := range []string{pattern, "yyyy-MM-dd HH:mm:ss/" + pattern} {
			compiled, err := CompileForParsing(whole)
			if err != nil {
				if diag.Condition(err) == "" {
					t.Errorf("refused with %v", err)
				}
				continue
			}
			compiled.Parse(text)
			compiled.ParseLoosely(text, time.Unix(0, 0))
			written := compiled.Format(instant, time.UTC)
			if stamp, ok := compiled.Parse(written); ok && whole != pattern && stamp.Wall != instant {
				t.Errorf("%s was written as %q and read as %s", FormatWall(instant), written, FormatWall(stamp.Wall))
			}
		}
	})
}
