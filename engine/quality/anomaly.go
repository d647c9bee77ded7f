package quality

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

// docs/quality.md states the method that these numbers belong to.
const (
	windowSize = 30
	minHistory = 5
	// farSpreads is how many spreads from the median make a result anomalous.
	farSpreads = 5
	// madToDeviation scales a median absolute deviation to the standard deviation of normal noise.
	madToDeviation = 1.4826
	// minUsualRows keeps small tables, whose counts swing widely, from collapsing.
	minUsualRows = 50
)

// baseline is a rule's recent past.
type baseline struct {
	rates, rows window
}

// judge says what is anomalous about a result, if anything, and adds it to the past.
func (b *baseline) judge(failed, total int64) (anomaly string) {
	rows := float64(total)
	if total > 0 {
		rate := float64(failed) / rows
		if b.rateIsFar(rate, rows) {
			anomaly = fmt.Sprintf("%s of %s rows failed (%.3g%%), where about %s%% usually do.",
				humanize.Comma(failed), humanize.Comma(total), 100*rate, humanize.FtoaWithDigits(100*b.rates.median(), 2))
		}
		b.rates.add(rate)
	}
	if anomaly == "" && b.collapsed(rows) {
		anomaly = fmt.Sprintf("Only %s rows arrived, where about %s usually do.",
			humanize.Comma(total), humanize.Comma(int64(b.rows.median())))
	}
	b.rows.add(rows)
	return anomaly
}

func (b *baseline) rateIsFar(rate, rows float64) bool {
	if len(b.rates.sorted) < minHistory {
		return false
	}
	usual := b.rates.median()
	// A history that happens to be flat must not make every wobble an anomaly. So the spread is at least what chance
	// alone gives for this many rows, plus one row, and at least a tenth of the usual rate.
	chance := (math.Sqrt(rows*usual*(1-usual)) + 1) / rows
	distance := math.Abs(rate-usual) / farSpreads
	return distance > max(chance, min(usual, 1-usual)/10) && distance > b.rates.spread()
}

// collapsed stays quiet about a dip that the past has shown a few times, such as a weekend's.
func (b *baseline) collapsed(rows float64) bool {
	past := b.rows.sorted
	if len(past) < minHistory {
		return false
	}
	usual := b.rows.median()
	return usual >= minUsualRows && rows < usual/2 && rows < past[len(past)/10]/2
}

// window holds the latest values, in order of arrival and in order of size.
type window struct {
	recent, sorted []float64
}

func (w *window) add(value float64) {
	if len(w.recent) == windowSize {
		oldest, _ := slices.BinarySearch(w.sorted, w.recent[0])
		w.sorted, w.recent = slices.Delete(w.sorted, oldest, oldest+1), slices.Delete(w.recent, 0, 1)
	}
	at, _ := slices.BinarySearch(w.sorted, value)
	w.sorted, w.recent = slices.Insert(w.sorted, at, value), append(w.recent, value)
}

func (w *window) median() float64 { return median(w.sorted) }

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (w *window) spread() float64 {
	middle := w.median()
	deviations := make([]float64, len(w.sorted))
	for i, value := range w.sorted {
		deviations[i] = math.Abs(value - middle)
	}
	slices.Sort(deviations)
	return madToDeviation * median(deviations)
}
