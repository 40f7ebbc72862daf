package ensemble

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// MaxHistory is the most rows that any model reads for a prediction.
const MaxHistory = 256

// forgotten is the number of time constants after which a filter ignores a row.
const forgotten = 4

// Memory says how a model keeps the past, which stands in for whatever is not
// measured.
//
// Its latent state is a bank of first-order filters of every variable. That is
// an observer with fixed poles: a few values summarise a long past, and the
// prediction stays linear in its weights, so least squares can fit it.
type Memory struct {
	Window  int       // rows that the networks see as they are, the current one included
	Filters []float64 // time constants of the latent state, in steps
	Delays  []int     // [input]: steps before the networks see it; nil for none
}

// Lead returns the rows that must come before a prediction for its window to be
// real. The filters do without: they start from rest.
func (m Memory) Lead() int { return m.Window - 1 + m.longestDelay() }

func (m Memory) longestDelay() int {
	if len(m.Delays) == 0 {
		return 0
	}
	return slices.Max(m.Delays)
}

func (m Memory) delay(input int) int {
	if m.Delays == nil {
		return 0
	}
	return m.Delays[input]
}

// span returns the number of past rows that the filters read.
func (m Memory) span() int {
	if len(m.Filters) == 0 {
		return 0
	}
	return int(math.Ceil(forgotten * slices.Max(m.Filters)))
}

func (m Memory) rows() int { return max(m.Window, 1+m.span()) + m.longestDelay() }

func (m Memory) equal(other Memory) bool {
	return m.Window == other.Window && slices.Equal(m.Filters, other.Filters) && slices.Equal(m.Delays, other.Delays)
}

// Describe says what the memory holds, given the inputs' names.
func (m Memory) Describe(inputs []string) string {
	parts := []string{fmt.Sprintf("a window of %d rows", m.Window)}
	if m.Window == 1 {
		parts[0] = "the current row"
	}
	if len(m.Filters) > 0 {
		parts = append(parts, fmt.Sprintf("a latent state with time constants up to %g steps", slices.Max(m.Filters)))
	}
	for i, delay := range m.Delays {
		if delay > 0 {
			parts = append(parts, fmt.Sprintf("%s delayed by %d", inputs[i], delay))
		}
	}
	return strings.Join(parts, ", ")
}
