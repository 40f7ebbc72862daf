package ensemble

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/seed"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/arx"
)

// Sample returns the training rows that the model carries, so that it can go
// on learning without forgetting: all of them, up to a bound.
func (m *Model) Sample() *series.Data {
	const rows, values = 20_000, 1 << 20
	return m.data.Thin(min(rows, values/(m.states+m.inputs)))
}

// Baseline returns a linear model of the training rows. A model that was
// learned online has only its sample to fit one to.
func (m *Model) Baseline() *arx.Model {
	if m.baseline != nil {
		return m.baseline
	}
	return arx.Fit(m.Sample(), m.isAngle)
}

// Overlap estimates the share of d's transitions that the model trained on.
func (m *Model) Overlap(d *series.Data) float64 {
	own := m.fingerprints()
	if len(own) == 0 {
		return 0
	}
	highest := uint64(math.MaxUint64)
	if len(own) == sketchSize {
		highest = own[len(own)-1]
	}
	var found, looked float64
	for _, print := range sketch(d) {
		if print <= highest {
			looked++
			if _, ok := slices.BinarySearch(own, print); ok {
				found++
			}
		}
	}
	return found / max(looked, 1)
}

func (m *Model) fingerprints() []uint64 {
	if m.sketch != nil {
		return m.sketch
	}
	return sketch(m.data)
}

const sketchSize = 4096

// sketch hashes each stretch of a few rows, and returns the smallest distinct
// hashes in order: a sample that any two sets of data draw alike.
func sketch(d *series.Data) []uint64 {
	const stretch = 8
	var prints []uint64
	for e := range d.Episodes {
		for t := 0; t+stretch <= d.Steps(e); t++ {
			var print uint64
			part := d.Slice(e, t, t+stretch)
			for _, values := range [...][]float64{part.Measured(), part.Input} {
				for _, v := range values {
					print = (print<<7 | print>>57 ^ math.Float64bits(v)) * 0x9e3779b97f4a7c15
				}
			}
			prints = append(prints, seed.Mix(print, 0))
		}
	}
	slices.Sort(prints)
	prints = slices.Compact(prints)
	return slices.Clone(prints[:min(len(prints), sketchSize)])
}
