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

// A guess is what Draft makes of a column.
type guess struct {
	table.Heading
	spread
	column *table.Column
	role   role
	why    string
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
	list := words(h.Stem)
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
	heldOutName = regexp.MustCompile(`(val|test)$`)
)

func looksLikeEpisode(h table.Heading) bool { return episodeName.MatchString(table.Fold(h.Stem)) }

// stepwise reports whether a column rests and then jumps, as a chosen value
// does. A coarse sensor rests too, but moves by small amounts.
func (g *guess) stepwise() bool {
	return g.changes*4 < g.n && g.travel > 0.1*float64(g.changes)*(g.hi-g.lo)
}

// wraps reports whether a column is an angle that jumps by a turn.
func (g *guess) wraps() bool {
	turn := func(v float64) bool { return v > 1.8*math.Pi && v < 2.01*math.Pi }
	return turn(g.hi-g.lo) && turn(g.widest) && g.travel < float64(g.changes)
}

func (g *guess) set(r role, why string) { g.role, g.why = r, why }

// guessRoles gives a role to each column that has none, first by its name and
// then by how it moves.
func guessRoles(guesses []*guess, rows int, isRun bool) {
	var open []*guess
	for i, g := range guesses {
		named := roleByName(g.Heading)
		switch {
		case g.role != "":
		case isRun && strings.HasPrefix(g.Name, "run."):
			g.set(unused, "the run's own record")
		case g.n == 0 && g.column.Bad == nil:
			g.set(unused, "empty")
		case g.n == 0:
			g.set(unused, "text")
		case g.n*2 < rows && g.column.Bad != nil:
			g.set(unused, "some cells are not numbers")
		case g.n*2 < rows:
			g.set(unused, "mostly missing")
		case g.changes == 0 && named != setpoint:
			g.set(unused, "constant")
		case named == "" && isRegular(g.column.Values) && g.travel == math.Trunc(g.travel) && g.travel < float64(2*rows) && i == 0:
			g.set(unused, "a counter")
		case i > 0 && heldOutName.MatchString(table.Fold(g.Stem)) && twin(guesses[:i], g) != nil:
			g.set(unused, fmt.Sprintf("a second run of %q, for --column", twin(guesses[:i], g).Name))
		case named != "":
			g.set(named, "by its name")
		default:
			open = append(open, g)
		}
	}
	has := func(r role) bool { return slices.ContainsFunc(guesses, func(g *guess) bool { return g.role == r }) }
	for _, g := range open {
		if g.set(state, "it varies"); g.stepwise() && has(action) {
			g.set(disturbance, "it moves in steps")
		} else if g.stepwise() {
			g.set(action, "it moves in steps")
		}
	}

	// Every problem needs an action and a state, however weak the evidence.
	take := func(r role, why string, from ...func(*guess) bool) {
		for _, fits := range from {
			if i := slices.IndexFunc(guesses, fits); i >= 0 && !has(r) {
				guesses[i].set(r, why)
			}
		}
	}
	several := func(r role) func(*guess) bool {
		return func(g *guess) bool {
			return g.role == r && slices.ContainsFunc(guesses, func(o *guess) bool { return o != g && o.role == r })
		}
	}
	signal := func(g *guess) bool { return g.role == disturbance || g.role == setpoint }
	constant := func(g *guess) bool { return g.why == "constant" }
	take(action, "by its name, though it is constant", func(g *guess) bool { return constant(g) && roleByName(g.Heading) == action })
	take(state, "for want of a better one", several(action), signal)
	take(action, "for want of a better one", func(g *guess) bool { return slices.Contains(open, g) && several(state)(g) }, signal, several(state), constant)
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
