// Package assess says how far a model can be trusted, by forecasting the rows
// of a log beside two simpler predictors.
package assess

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
)

// Horizon is the furthest step ahead that is scored on its own.
const Horizon = 20

// A Report scores a model on some rows.
type Report struct {
	States []State

	Transitions int // that were scored
	Starts      int // rows from which forecasts began, after thinning
	FreeSteps   int // in the longest free run
	LinearLags  int // rows that the linear model reads

	Novel   Number // share of the starts that lie outside the training data
	Overlap Number // share of the transitions that the model trained on

	Trusted int    // steps ahead, up to Horizon, over which every state is predicted well
	Verdict string // the same in a sentence
}

// A State holds one state's scores, all on the same rows.
type State struct {
	Name     string `json:"-"`
	Unit     string `json:"unit,omitempty"`
	RMSE     Curve  `json:"rmse"`
	Linear   Curve  `json:"linear_rmse"` // of a linear model of the same training rows
	Hold     Curve  `json:"hold_rmse"`   // of holding the last value
	Coverage Curve  `json:"coverage90"`  // share of the rows inside the 90% band
}

// A Curve is a score by how far ahead the forecast looks.
type Curve struct {
	Ahead [Horizon]Number // Ahead[k-1] is at exactly k steps
	Free  Number          // over every step of the free runs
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

// MarshalJSON keeps the horizons "1", "20" and "free".
func (c Curve) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]Number{"1": c.Ahead[0], strconv.Itoa(Horizon): c.Ahead[Horizon-1], "free": c.Free})
}

// MarshalJSON lists the states by name.
func (r *Report) MarshalJSON() ([]byte, error) {
	states := map[string]State{}
	for _, s := range r.States {
		states[s.Name] = s
	}
	return json.Marshal(struct {
		States      map[string]State `json:"states"`
		Transitions int              `json:"transitions"`
		FreeSteps   int              `json:"free_steps"`
		Novel       Number           `json:"novel"`
		Overlap     Number           `json:"overlap"`
		Trusted     int              `json:"trusted_steps"`
		Verdict     string           `json:"verdict"`
	}{states, r.Transitions, r.FreeSteps, r.Novel, r.Overlap, r.Trusted, r.Verdict})
}
