package logs

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/internal/input/table"
)

// The roles of columns that are not variables.
const (
	timeRole    role = "time"
	episodeRole role = "episode"
	unused      role = "unused"
)

// Reasons for a role.
const (
	asNamed = "as named"
	varies  = "it varies"
)

// A guess is what Draft makes of a column.
type guess struct {
	table.Heading
	spread
	rhythm
	from      *survey
	index     int // among its columns, or its tags
	column    *table.Column
	reference string // by which a problem finds it
	markers   []float64

	rows      []float64 // its first values, at moments that all columns share
	moments   int       // readings in the column that has most
	scattered bool      // it has its own times, or rows
	deadband  bool      // a reading comes only when the value has moved by some least amount
	unordered error     // why it is not one series

	role   role
	why    string
	unsure bool
	name   string // of the variable
}

// roleWords are what engineers call things, in order of precedence: a "heater
// temperature" is a state, and an "outside temperature" a disturbance.
var roleWords = []struct {
	role  role
	words string
}{
	{setpoint, "setpoint sp set target ref reference desired soll sollwert consigne"},
	{disturbance, "disturbance dist ambient amb tamb ta outside outdoor external weather solar irradiance wind inlet"},
	{state, "temperature temp level position pos velocity vel angle pressure y pv output measured"},
	{action, "u q op mv co ph action input command cmd control heater heating torque force thrust throttle steering brake valve pump fan duty pwm power drive"},
}

func roleByName(h table.Heading) role {
	list := words(misleading.ReplaceAllString(h.Stem, " "))
	for _, r := range roleWords {
		for w := range strings.FieldsSeq(r.words) {
			if slices.Contains(list, w) {
				return r.role
			}
		}
	}
	return ""
}

var (
	episodeName = regexp.MustCompile(`^(episode|run|trial|batch|experiment|trajectory)(id|no|nr|num|number)?$`)
	periodName  = regexp.MustCompile(`^(ts|dt|sampletime|samplingtime)$`)
	misleading  = regexp.MustCompile(`(?i)co_?[2₂]|value ?y`) // no controller's output, and no state y
	heldOutName = regexp.MustCompile(`(val|test)$`)
)

var (
	counterWords  = []string{"record", "rec", "index", "idx", "id", "seq", "sequence", "count", "counter", "sample", "row", "frame", "total", "cumulative", "uptime", "tick", "ticks"}
	calendarWords = []string{"year", "month", "week", "weekday", "day", "doy", "hour", "minute", "second"}
	alarmWords    = append([]string{"alarm", "error", "err", "fault", "valid"}, qualityWords...)
)

func looksLikeEpisode(h table.Heading) bool { return episodeName.MatchString(table.Fold(h.Stem)) }

func (g *guess) set(r role, why string) { g.role, g.why = r, why }

// excuse says why a column is no variable, or returns "".
func (g *guess) excuse(earlier []*guess) string {
	named, list := roleByName(g.Heading), words(g.Stem)
	whole := !slices.ContainsFunc(g.column.Values, func(v float64) bool { return v-math.Floor(v) > 0 })
	switch thin := 2*g.n < len(g.column.Values); {
	case g.from.isRun && strings.HasPrefix(g.Name, "run."):
		return "the run's own record"
	case g.n == 0 && g.column.Bad == nil:
		return "empty"
	case g.n == 0:
		return "text"
	case thin && g.column.Bad != nil:
		return "some cells are not numbers"
	case thin && (!g.scattered || g.column.Rows != nil):
		return "mostly missing"
	case g.changes == 0 && named != setpoint:
		return "constant"
	case named == "" && g.counts() && (g.n > 20 || g.index == 0), hasWord(g.Heading, counterWords) && g.onlyRises():
		return "a counter"
	case len(list) == 1 && slices.Contains(calendarWords, list[0]),
		g.onlyRises() && (timeLikeness(g.Heading) > 0 || named == "" && g.n > 20 && isRegular(g.column.Values)):
		return "a clock"
	case whole && 4*g.changes < g.moments && (hasWord(g.Heading, alarmWords) || isFlagName(g.Heading) && named != action):
		return "flags"
	case heldOutName.MatchString(table.Fold(g.Stem)) && twin(earlier, g) != nil:
		return fmt.Sprintf("a second run of %q, for --column", twin(earlier, g).Name)
	}
	return ""
}

// Comparing columns takes time with the square of their number.
const mostCompared = 40

// strongly is the share of a column's movement that shows it to follow another.
const strongly = 0.3

// guessRoles gives a role to each column that has none. How a column moves says
// whether it is an input, and its name says which kind, or decides where movement cannot.
func guessRoles(guesses []*guess) {
	var open, steps, inputs []*guess
	for i, g := range guesses {
		if g.role == "" {
			if why := g.excuse(guesses[:i]); why != "" {
				g.set(unused, why)
			} else {
				open = append(open, g)
			}
		}
		if named := roleByName(g.Heading); (g.role == "" || g.role == action) && g.stepwise() && named != setpoint && named != disturbance {
			steps = append(steps, g)
		}
	}
	steps = steps[:min(len(steps), mostCompared)]
	for _, g := range open {
		named, stepwise := roleByName(g.Heading), g.stepwise()
		switch {
		case named == action && !stepwise && slices.ContainsFunc(steps, func(u *guess) bool { return g.follows(u) > strongly }):
			g.set(state, "it follows a column that moves in steps")
		case named == state && stepwise && !g.creeps() && !g.sampledSlowly() && len(steps) < len(open), named == "" && stepwise:
			inputs = append(inputs, g)
		case named != "":
			g.set(named, "by its name")
			g.unsure = g.lacksOutput(guesses)
		default:
			g.set(state, varies)
		}
	}
	if !hasRole(guesses, action) {
		chooseAction(guesses, inputs)
	}
	for _, g := range inputs {
		if g.role == "" {
			g.set(disturbance, "it moves in steps")
			g.unsure = true
		}
	}
	makeDo(guesses)
}

// lacksOutput reports whether a tag such as TI105.PV belongs to no loop, while others
// do, as TIC201.PV does to TIC201.OP. It may then be a disturbance.
func (g *guess) lacksOutput(guesses []*guess) bool {
	loop, measured := strings.CutSuffix(table.Fold(g.Stem), "pv")
	others := false
	for i := 0; measured && len(guesses) <= mostCompared && i < len(guesses); i++ {
		if own, output := strings.CutSuffix(table.Fold(guesses[i].Stem), "op"); output && own == loop {
			return false
		} else if output {
			others = true
		}
	}
	return others
}

func hasRole(guesses []*guess, r role) bool {
	return slices.ContainsFunc(guesses, func(g *guess) bool { return g.role == r })
}

// chooseAction takes the input that the states follow best or, with no inputs, any
// column that some state follows strongly.
func chooseAction(guesses, inputs []*guess) {
	states := slices.DeleteFunc(slices.Clone(guesses), func(g *guess) bool { return g.role != state })
	candidates, why, most := inputs, "it moves in steps", math.Inf(-1)
	if inputs == nil {
		candidates, why, most = slices.DeleteFunc(slices.Clone(states), func(g *guess) bool { return g.why != varies }), "a state follows it", strongly
	}
	var best *guess
	for _, u := range candidates[:min(len(candidates), mostCompared)] {
		drive := 0.0
		for _, g := range states[:min(len(states), mostCompared)] {
			drive = max(drive, g.follows(u)-u.follows(g))
		}
		if drive > most {
			best, most = u, drive
		}
	}
	if best != nil {
		best.set(action, why)
		best.unsure = len(inputs) > 1
	}
}

// makeDo finds an action and a state, which every problem needs, however weak the evidence.
func makeDo(guesses []*guess) {
	take := func(r role, why string, from ...func(*guess) bool) {
		for _, fits := range from {
			if i := slices.IndexFunc(guesses, fits); i >= 0 && !hasRole(guesses, r) {
				guesses[i].set(r, why)
				guesses[i].unsure = true
			}
		}
	}
	several := func(r role) func(*guess) bool {
		return func(g *guess) bool {
			return g.role == r && g.why != asNamed && slices.ContainsFunc(guesses, func(o *guess) bool { return o != g && o.role == r })
		}
	}
	signal := func(g *guess) bool { return (g.role == disturbance || g.role == setpoint) && g.why != asNamed }
	constant := func(g *guess) bool { return g.why == "constant" }
	take(action, "by its name, though it is constant", func(g *guess) bool { return constant(g) && roleByName(g.Heading) == action })
	take(state, "for want of a better one", several(action), signal)
	take(action, "for want of a better one", func(g *guess) bool { return g.why == varies && several(state)(g) }, signal, several(state), constant)
	take(state, "for want of a better one", constant)
}

// twin returns the column that g is the held-out copy of: uEst for uVal.
func twin(earlier []*guess, g *guess) *guess {
	stem := heldOutName.ReplaceAllString(table.Fold(g.Stem), "")
	for _, other := range earlier {
		if rest, ok := strings.CutPrefix(table.Fold(other.Stem), stem); ok && (rest == "est" || rest == "train") {
			return other
		}
	}
	return nil
}

// names hands out variable names that formulas accept, each once.
type names map[string]bool

func (taken names) from(heading, fallback string) string {
	const longest = 40
	bare := strings.Map(func(c rune) rune {
		switch {
		case unicode.Is(unicode.Mn, c):
			return -1
		case c < unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)):
			return c
		}
		return ' '
	}, norm.NFKD.String(heading))
	base := strings.Join(strings.Fields(bare[:min(len(bare), longest)]), "_")
	if base = cmp.Or(base, fallback); formula.CheckName(base) != nil {
		base = fallback + "_" + base
	}
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	taken[name] = true
	return name
}
