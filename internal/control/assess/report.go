// Package assess says how far a model can be trusted, by forecasting the rows
// of a log beside two simpler predictors.
package assess

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// The steps ahead that are scored by default, and the most that may be asked for.
const Horizon, MaxHorizon = 20, 2000

// A Report scores a model on some rows.
type Report struct {
	States   []State
	Horizons []int // the steps ahead to show, in order; every step up to the last is scored

	Transitions int // that were scored
	Starts      int // rows from which forecasts began, after thinning
	FreeSteps   int // in the longest free run
	LinearLags  int // rows that the linear model reads

	Novel   Number // share of the starts that lie outside the training data
	Overlap Number // share of the transitions that the model trained on

	// Feedback is true if the rows' actions answered their states. A forecast that is
	// handed the later actions then learns of later disturbances from them, which
	// favours a model that has learned the controller's inverse.
	Feedback bool

	Identification
	Trusted int    // steps ahead, up to the last horizon, over which every state is predicted well
	Verdict string // the same in a sentence
}

// Furthest returns the last of the horizons.
func (r *Report) Furthest() int { return r.Horizons[len(r.Horizons)-1] }

// A State holds one state's scores, all on the same rows.
type State struct {
	Name, Unit string

	RMSE     Curve
	Linear   Curve // of a linear model of the same training rows
	Hold     Curve // of holding the last value
	Coverage Curve // share of the rows inside the 90% band

	estimated bool // only rows with a reading are scored, and there may be none
}

// A Curve is a score by how far ahead the forecast looks.
type Curve struct {
	Ahead []Number // Ahead[k-1] is at exactly k steps
	Free  Number   // over every step of the free runs
}

// A Number is NaN where it is undefined: null in JSON, and a dash in print.
type Number float64

// Defined reports whether n is finite.
func (n Number) Defined() bool { return n-n == 0 }

func (n Number) String() string {
	switch size := math.Abs(float64(n)); {
	case !n.Defined():
		return "-"
	case size >= 999.5 && size < 1e7:
		return fmt.Sprintf("%.0f", float64(n))
	}
	return fmt.Sprintf("%.3g", float64(n))
}

// Percent prints a share.
func (n Number) Percent() string {
	if !n.Defined() {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(n))
}

// MarshalJSON implements [json.Marshaler].
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Defined() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// MarshalJSON lists the states by name, and their scores by horizon.
func (r *Report) MarshalJSON() ([]byte, error) {
	type scores map[string]Number
	type state struct {
		Unit     string `json:"unit,omitempty"`
		RMSE     scores `json:"rmse"`
		Linear   scores `json:"linear_rmse"`
		Hold     scores `json:"hold_rmse"`
		Coverage scores `json:"coverage90"`
	}
	shown := func(c Curve) scores {
		at := scores{"free": c.Free}
		for _, k := range r.Horizons {
			at[strconv.Itoa(k)] = c.Ahead[k-1]
		}
		return at
	}
	states := map[string]state{}
	for _, s := range r.States {
		states[s.Name] = state{s.Unit, shown(s.RMSE), shown(s.Linear), shown(s.Hold), shown(s.Coverage)}
	}
	return json.Marshal(struct {
		States      map[string]state `json:"states"`
		Horizons    []int            `json:"horizons"`
		Transitions int              `json:"transitions"`
		FreeSteps   int              `json:"free_steps"`
		Novel       Number           `json:"novel"`
		Overlap     Number           `json:"overlap"`
		Feedback    bool             `json:"feedback"`
		Trusted     int              `json:"trusted_steps"`
		Verdict     string           `json:"verdict"`
		Identification
	}{states, r.Horizons, r.Transitions, r.FreeSteps, r.Novel, r.Overlap, r.Feedback, r.Trusted, r.Verdict, r.Identification})
}

// Table returns the scores for people, under a row of headings.
func (r *Report) Table() [][]string {
	rows := [][]string{{"state", "ahead", "model RMSE", "linear RMSE", "hold RMSE", "in 90% band"}}
	for _, s := range r.States {
		name := label(s.Name, s.Unit)
		add := func(ahead string, at func(Curve) Number) {
			rows = append(rows, []string{name, ahead, at(s.RMSE).String(), at(s.Linear).String(), at(s.Hold).String(), at(s.Coverage).Percent()})
			name = ""
		}
		for _, k := range r.Horizons {
			add(duration(k, 0), func(c Curve) Number { return c.Ahead[k-1] })
		}
		add("free run", func(c Curve) Number { return c.Free })
	}
	return rows
}

// label names a variable with its unit, less any character that would steer a terminal.
func label(name, unit string) string {
	if unit != "" {
		name += " (" + unit + ")"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, name)
}
