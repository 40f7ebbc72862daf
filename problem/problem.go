// Package problem describes a control problem: its variables, their bounds,
// the reward, and the settings of the model, the planner and the learning loop.
//
// A Problem is plain data that mirrors the TOML problem file. Write one as a
// literal or read one with [Load]. A field left at zero takes its default.
package problem

// A Problem says what to control and what good control is.
type Problem struct {
	Step       float64  // seconds between decisions; 0 if unknown
	Reward     string   // formula; empty if a Go function gives it or the model learns it
	Done       string   // formula that ends an episode where it is true
	DoneReward *float64 // added to the last step's reward at such an end
	Terminal   string   // formula that a plan earns once, at the end of its horizon

	States       []State
	Actions      []Action
	Disturbances []Signal // measured inputs that cannot be chosen
	Setpoints    []Signal // targets, prices and bounds; the model does not see them
	Constraints  []Constraint
	Inputs       []DerivedInput

	Define     map[string]string // formulas by name, for use in any other
	Parameters []Parameter
	Tables     []Table

	Plant   Plant
	Log     Log
	Model   Model
	Planner Planner
	Learn   Learn
	Bus     Bus
}

// A State is a variable that the model predicts.
type State struct {
	Name   string
	Unit   string    // for reports
	Column string    // in logs: a heading, or a number that counts from 1; by default the name
	From   string    // formula over a log's columns, in place of Column
	Range  []float64 // low and high: what is physically possible
	Limit  []Bound   // low and high: what the controller must keep to
	Start  *float64  // where a simulation starts without a log, and an estimate without a reading
	Angle  bool      // radians, the same every 2π

	Measured string // "always" (default), "sometimes" or "never"

	// StuckAfter is the number of steps of one exact reading that make a fault:
	// 0 for never, or nil to judge it from the data.
	StuckAfter *int

	// How a log holds it.
	Shift   int     // rows by which it is logged late; 1 for an action that stands in the row of its effect
	Fill    string  // "hold": a value stands until the next; "none": it does not; by default judged from the log
	MaxAge  float64 // seconds for which a value may be held; 0 for no limit
	Quality string  // column of its quality flags, or "none"; by default one that is named so

	// A known equation is a formula of the states, actions and disturbances.
	Next     string // its value after a step
	Rate     string // in place of Next: its change for each second
	Residual bool   // the networks learn what the equation misses
	Input    *bool  // false hides it from the networks and from novelty

	Tag Tag
}

// A Bound is one end of a limit or of a moving range: the named setpoint or,
// with no name, the value, which in a limit may be infinite.
//
// The zero Bound is a limit at 0. Leave an end open with [math.Inf].
type Bound struct {
	Value    float64
	Setpoint string
}

// An Action is a variable that the controller chooses, from a Range, a
// MovingRange or a list of Values.
type Action struct {
	Name      string
	Unit      string
	Column    string
	From      string
	Range     []float64 // low and high
	Values    []float64
	MaxChange float64 // the most that it may move in a step; 0 for no limit
	Fallback  string  // number or formula, used when no plan can be trusted

	MovingRange []Bound  // in place of Range, where an end names a setpoint; see [Problem.ActionRange]
	Safe        *float64 // used when Fallback reads a faulty value, and as the Fallback if there is none
	MinSteps    []int    // the fewest steps at each of Values, in their order
	Raises      []string // states that settle higher when the action is higher
	Lowers      []string // states that settle lower when the action is higher
	Input       *bool    // as in [State]

	Tag      Tag
	Readback string // address of what is really applied, in Tag's scale; by default Tag's own

	// As in [State].
	Shift   int
	Fill    string
	MaxAge  float64
	Quality string
}

// A Constraint is a limit on several variables at once.
type Constraint struct {
	Name    string // for reports; by default constraint1, constraint2, ...
	Formula string // inequalities, joined by "and" or "or"
}

// A DerivedInput is a formula that the networks see beside the variables.
type DerivedInput struct {
	Name    string // for messages; by default input1, input2, ...
	Formula string
}

// A Parameter is a constant for formulas. If it has a Range, each member of the
// ensemble fits its own value for the states' equations.
type Parameter struct {
	Name  string
	Value *float64  // by default the middle of Range
	Range []float64 // low and high
}

// A Table is columns of numbers for formulas: a curve, a path or obstacles.
//
// [Load], [Parse] and [Problem.Complete] replace a File by its Columns and Rows,
// so that whatever stores the problem has no more need of the file.
type Table struct {
	Name    string
	File    string   // in place of Rows: CSV, other delimited text, or a workbook
	Sheet   string   // of a workbook
	Decimal string   // "." or ",", where the file leaves it open
	Columns []string // with a File, those to read; by default all that hold numbers
	Rows    [][]float64
}

// A Signal is a disturbance or a setpoint. Its Value or Schedule applies where
// the plant reports none.
type Signal struct {
	Name     string
	Unit     string
	Column   string
	From     string
	Value    *float64
	Schedule []Change // in order of step, the first at step 0
	Repeat   int      // the schedule starts over after this many steps; 0 for never

	Range      []float64 // low and high: what is possible
	StuckAfter *int      // of a disturbance, as in [State]
	Input      *bool     // of a disturbance, as in [State]

	Tag Tag

	// As in [State].
	Shift   int
	Fill    string
	MaxAge  float64
	Quality string
}

// A Change gives a signal its value from a step of the episode onward.
type Change struct {
	Step  int
	Value float64
}

// At returns the signal's value at a step of an episode, and false if it has
// neither a Value nor a Schedule.
func (s *Signal) At(step int) (float64, bool) {
	if len(s.Schedule) == 0 {
		if s.Value == nil {
			return 0, false
		}
		return *s.Value, true
	}
	if s.Repeat > 0 {
		step %= s.Repeat
	}
	lo, hi := 0, len(s.Schedule)
	for hi-lo > 1 {
		if mid := (lo + hi) / 2; s.Schedule[mid].Step <= step {
			lo = mid
		} else {
			hi = mid
		}
	}
	return s.Schedule[lo].Value, true
}

// Plant says what is controlled: at most one of Task, Command and Gym.
type Plant struct {
	Task         string         // a built-in task
	Command      []string       // a program that speaks the plant protocol
	Gym          string         // a Gymnasium environment's ID
	Kwargs       map[string]any // for gymnasium.make
	Dir          string         // where Command or Gym runs; Load sets the file's folder
	EpisodeSteps int            // default 200, or a Gymnasium environment's own limit
	Timeout      float64        // seconds for a step; default 30, or twice Step if that is more
	ResetTimeout float64        // seconds for a reset; default 300
}

// Log says how to read logs.
type Log struct {
	Time      string // column of times
	TimeUnit  string // of numeric times: "s", "ms", "us", "ns", "min", "h" or "d"
	Episode   string // column whose change starts an episode
	Decimal   string // "." or ",", where a file leaves it open
	DateOrder string // "dmy" or "mdy", where a file leaves it open
	Sheet     string // of a workbook
	Separator string // of cells: one character, where " " is any white space
	Encoding  string // of text, by its name on the web, such as "shift_jis"

	// A long-format log has a row for each tag and time.
	Tag   []string // the columns that name the tag, which are joined by "/"
	Value string   // the column of values

	Missing []string // words and numbers that mark a missing value, such as "Bad" or "-9999"
}

// Model shapes the ensemble.
type Model struct {
	Members  int    // default 5, or 1 if nothing is left to fit
	Hidden   []int  // widths of the hidden layers; default 64, 64
	Noise    string // "gaussian" (default), or "none" for squared error
	Resample bool   // each member trains on its own sample, drawn with replacement
	History  int    // rows that the model sees; 0 chooses on validation data
	Substeps int    // the fewest in which a step integrates the rates; more are taken if needed
}

// Planner shapes each decision.
type Planner struct {
	Kind       string  // "auto" (default), "icem", "cem", "mppi", "shooting", "ilqr" or "base"
	Horizon    int     // steps ahead; 0 follows the model's dead time and settling time
	Value      string  // of the state beyond the horizon: "auto" (default), "none", "lqr" or "learned"
	Population int     // candidates in an iteration; default 64
	Iterations int     // default 3
	Particles  int     // rollouts of a candidate, rounded up to a multiple of members; default one a member
	Hold       int     // steps for which each planned action is held; default 1
	Smoothness float64 // exponent of the sampling noise's 1/f spectrum in iCEM and MPPI; default 2
	Caution    float64 // standard deviations of the members' returns taken off J
	Precision  string  // "auto" (default), "float32", "bf16", "int16" or "fastest"
	Deadline   float64 // seconds for a decision; 0 for none
	Delay      float64 // seconds from a reading until its action takes effect, up to a step
	MaxNovelty float64 // past it the fallback acts; 0 for no threshold

	// Curiosity rewards steps about which the members disagree, in spreads of the
	// reward. Nil is "auto": only a simulated plant is explored, while its reward is flat.
	Curiosity *float64

	// AllowUnidentified lets the planner act on a model whose data showed no
	// action's effect on the states that it is to control.
	AllowUnidentified bool
}

// Learn shapes the loop of acting and refitting.
type Learn struct {
	Random       bool              // base = "random" in the file
	Base         map[string]string // base policy: a formula for each action
	Steps        int               // real steps after which a run ends; 0 for no limit
	BaseSteps    int               // steps under the base policy before the first fit; default 200
	RetrainEvery *int              // steps between refits; default 50; 0 for never
	Updates      int               // gradient steps in a refit; 0 scales them to the data
	Background   *bool             // refit while control goes on; by default only with a Command
	MaxRows      int               // transitions kept in memory; default 100,000

	Dither map[string]float64 // by action: the size of a test signal added to the base policy
}
