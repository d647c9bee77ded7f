package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/errgroup"

	"tarn/engine/exec"
	"tarn/engine/ingest/delimited"
	"tarn/engine/ingest/formats"
	"tarn/engine/ingest/options"
	"tarn/engine/places"
	"tarn/sparksql/diag"
)

const (
	// directFrom is the size from which a clean text file is left to the executor. Below it, opening the file
	// there costs more than staging it with its neighbours.
	directFrom = 256 << 10
	// keptSurveys bounds the surveys that a Reader remembers.
	keptSurveys = 4096
	// settled is the age below which a file may change again without its stamp changing.
	settled = 50 * time.Millisecond
)

// Reader opens reads for one user. It is safe for concurrent use.
type Reader struct {
	// DirectFrom is the size in bytes from which a clean CSV or JSON file is read by the executor itself.
	DirectFrom int64

	places  *places.Places
	scratch string
	// sifter is nil unless the executor is on other machines.
	sifter  exec.Sifter
	surveys *expirable.LRU[surveyKey, *formats.Survey]
}

type surveyKey struct {
	location, version, reading string
	size, modified             int64
}

func keyOf(file places.File, reading string) surveyKey {
	return surveyKey{location: file.Location, version: file.Version, reading: reading, size: file.Size, modified: file.Modified.UnixNano()}
}

// NewReader stages rows in folders under scratch, which the executor must be able to read.
func NewReader(reach *places.Places, scratch string) *Reader {
	return &Reader{DirectFrom: directFrom, places: reach, scratch: scratch, surveys: expirable.NewLRU[surveyKey, *formats.Survey](keptSurveys, nil, 0)}
}

// withInput runs use on an open file, and names the file in a failure that its content caused.
func (r *Reader) withInput(ctx context.Context, file places.File, use func(formats.Input) error) error {
	content, done, err := r.places.Open(ctx, file)
	if err != nil {
		return fmt.Errorf("open %s: %w", file.Path, err)
	}
	defer done()
	err = use(formats.Input{Content: content, URI: file.URI(), Modified: file.Modified})
	if _, onDisk := errors.AsType[*fs.PathError](err); err == nil || onDisk || ctx.Err() != nil || errors.Is(err, errEnough) || diag.Condition(err) != "" {
		return err
	}
	return corrupt(file, err)
}

func corrupt(file places.File, err error) error {
	return diag.Errorf(diag.Range{}, conditionCorrupt, "Cannot read %s: %v.", file.Path, err).
		WithHint("Mend or remove the file, or pass over such files with the option ignoreCorruptFiles.")
}

const conditionCorrupt = "FAILED_READ_FILE"

// excused gives the warning with which a file's failure is passed over, or nothing when the options do not allow that.
func excused(err error, file places.File, o *options.Options) string {
	if mistake, ok := errors.AsType[*diag.Error](err); ok && mistake.Condition == conditionCorrupt && o.IgnoreCorrupt {
		return mistake.Message + " It was passed over, as ignoreCorruptFiles asks."
	}
	if errors.Is(err, fs.ErrNotExist) && o.IgnoreMissing {
		return file.Path + " is gone. It was passed over, as ignoreMissingFiles asks."
	}
	return ""
}

// examine surveys files side by side. A file that the options excuse gets no survey.
func (rd *read) examine(ctx context.Context, files []places.File, known delimited.Known, notes *notices) error {
	reading := fmt.Sprint(rd.fingerprint, rd.options.Format, known)
	sifted, err := rd.sift(ctx, files, reading, known)
	if err != nil {
		return err
	}
	surveys, excuses := make([]*formats.Survey, len(files)), make([]string, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		if ctx.Err() != nil {
			break
		}
		if surveys[i] = sifted[file.Path]; surveys[i] != nil {
			continue
		}
		group.Go(func() (err error) {
			surveys[i], err = rd.survey(ctx, file, reading, known)
			if excuses[i] = excused(err, file, rd.options); excuses[i] != "" {
				return nil
			}
			return err
		})
	}
	stopped := ctx.Err()
	if err := group.Wait(); err != nil || stopped != nil {
		return cmp.Or(err, stopped)
	}
	for i, file := range files {
		if surveys[i] == nil {
			notes.warn("%s", excuses[i])
		} else {
			rd.surveys[file.Path] = surveys[i]
		}
	}
	return nil
}

func (rd *read) survey(ctx context.Context, file places.File, reading string, known delimited.Known) (*formats.Survey, error) {
	key := keyOf(file, reading)
	survey, found := rd.reader.surveys.Get(key)
	if found {
		return survey, nil
	}
	lasting := time.Since(file.Modified).Abs() > settled
	err := rd.reader.withInput(ctx, file, func(in formats.Input) (err error) {
		survey, err = formats.Examine(ctx, in, rd.options, known)
		return err
	})
	if err == nil && lasting {
		rd.reader.surveys.Add(key, survey)
	}
	return survey, err
}

// Places resolves the paths that the reader may read.
func (r *Reader) Places() *places.Places { return r.places }
