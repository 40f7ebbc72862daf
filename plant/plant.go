// Package plant connects an agent to the system that it controls: a built-in
// task, a process in any language, a Gymnasium environment, or your own type.
package plant

import "context"

// A Plant is a system under control. Its methods are called from one
// goroutine. It may reuse an Observation's slices at its next call.
type Plant interface {
	// Reset starts an episode. A simulated plant draws its start from seed.
	Reset(ctx context.Context, seed uint64) (Observation, error)
	// Step applies an action for one period and reports what followed.
	Step(ctx context.Context, action []float64) (Observation, error)
}

// An Observation is what a plant reports once a period. Values are in the
// user's units and in the problem's order. Only State is always required.
type Observation struct {
	// State holds the readings. That of a state which is measured sometimes may be
	// NaN, for none. That of one which is never measured is ignored.
	State []float64

	// Age says by how many steps each reading is late. It may be nil, and only a
	// state that is measured sometimes can have more than 0.
	Age []int

	// Disturbance and Setpoint hold a list for each variable, which runs ahead
	// from now, its last value held. Where a list is empty, the last one given
	// carries on or, if there was none, the problem's value or schedule applies.
	Disturbance [][]float64
	Setpoint    [][]float64

	// Table holds new rows for each of the problem's tables, such as a new path.
	// Where they are nil, the last ones stand.
	Table [][][]float64

	// Applied is what the plant really did since the last observation; by
	// default, the action that it was given. A NaN leaves one action at that.
	Applied []float64

	Reward *float64 // the plant's own reward for the step that just ended
	Time   *float64 // the plant's clock, in seconds; a gap in it breaks the run of transitions

	// Seq numbers the periods. A repeat gets the same decision and records
	// nothing, and a gap breaks the run of transitions. With First it may start over.
	Seq *int64

	First      bool // starts an episode: no transition leads here
	Terminated bool // ends an episode by failure or success
	Truncated  bool // ends an episode for another reason, such as a time limit

	Plan bool // asks for the planned actions and the predicted paths with the decision

	NoLearn  bool // keeps the transition that led here out of training
	Withheld bool // the plant does not permit wary to move any action now, whatever its mode
}

// A Stopper is a plant that can be left at a safe action.
type Stopper interface {
	// Stop applies a last action, even after an error or a cancelled Step.
	Stop(action []float64) error
}
