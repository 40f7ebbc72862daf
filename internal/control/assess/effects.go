package assess

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/model/effect"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// Identification is what a model's training data showed of cause and effect. It
// is all zero for a model whose file does not say.
type Identification struct {
	Identified *bool        `json:"identified"`        // nil if there were too few rows to tell
	Finding    string       `json:"finding,omitempty"` // a sentence on what was left open, and how to settle it
	Effects    effect.Table `json:"effects"`

	Parameters []ensemble.Parameter `json:"parameters,omitempty"`
}

// Identify returns a model's identification, for the states that p is to control.
func Identify(m *ensemble.Model, p *problem.Problem) Identification {
	id := Identification{Effects: m.Effects(), Parameters: m.Parameters()}
	if id.Effects.Unidentified(p) {
		id.Identified = new(false)
	} else if slices.ContainsFunc(id.Effects, func(e effect.Effect) bool { return e.Finding == effect.Seen || e.Finding == effect.Known }) {
		id.Identified = new(true)
	}
	if gap := id.Effects.Gap(p); gap != "" {
		id.Finding = sentence(gap) + " " + sentence(id.Effects.Remedy())
	}
	return id
}

func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }

// Unidentified reports whether the model is known not to be identified.
func (id Identification) Unidentified() bool { return id.Identified != nil && !*id.Identified }

// EffectsCaption explains the EffectsTable.
const EffectsCaption = "The change in each state for each unit of a step in each action, with its 90% interval"

// EffectsTable returns up to so many effects for people, under a row of headings,
// or nil if there are none. Those that the data left open or showed come first.
func EffectsTable(effects effect.Table, most int) [][]string {
	if effects == nil {
		return nil
	}
	headings := []string{"action", "state"}
	for _, at := range effects[0].Response {
		headings = append(headings, duration(at.Steps, 0))
	}
	rows := [][]string{append(headings, "dead time", "settles in", "identified")}
	telling := 0
	for _, e := range effects {
		if e.Finding != effect.NoneSeen {
			telling++
		}
	}
	spare := most - telling
	for _, e := range effects {
		if e.Finding == effect.NoneSeen {
			if spare--; spare < 0 {
				continue
			}
		}
		if len(rows) <= most {
			rows = append(rows, effectRow(e))
		}
	}
	return rows
}

func effectRow(e effect.Effect) []string {
	row := []string{label(e.Action, ""), label(e.State, "")}
	for _, at := range e.Response {
		row = append(row, estimate(at))
	}
	deadTime, settling := "-", "-"
	if e.DeadTime != nil {
		deadTime, settling = duration(*e.DeadTime, 0), "longer"
	}
	if e.Settling != nil {
		settling = duration(*e.Settling, 0)
	}
	return append(row, deadTime, settling, map[effect.Finding]string{
		effect.Seen: "yes", effect.NoneSeen: "no effect seen", effect.Untested: "too few rows", effect.Known: "by equation",
		effect.Constant: "NO: never moves", effect.Faint: "NO: moves too little",
		effect.Feedback: "NO: follows the state", effect.Tied: "NO: moves with " + label(e.With, ""),
	}[e.Finding])
}

// estimate prints a change and its interval, to the digits that the interval warrants.
func estimate(at effect.Point) string {
	if at.Interval == nil {
		return fmt.Sprintf("%.2g (unknown)", at.Change)
	}
	low, high := at.Interval[0], at.Interval[1]
	size := max(math.Abs(low), math.Abs(high))
	if size < 1e-4 || size >= 1e6 {
		return fmt.Sprintf("%.2g (%.2g to %.2g)", at.Change, low, high)
	}
	decimals := max(int(math.Ceil(-math.Log10(max(high-low, size/100)/4))), 0)
	round := func(v float64) string {
		unit := math.Pow10(decimals)
		return strconv.FormatFloat(math.Round(v*unit)/unit+0, 'f', decimals, 64) // adding 0 drops the sign of -0
	}
	return fmt.Sprintf("%s (%s to %s)", round(at.Change), round(low), round(high))
}
