package logs

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

const maxDraftColumns = 1000

// A draft is a problem file in the making.
type draft struct {
	*file
	strings.Builder
	settings problem.Log
	doubts   table.Settings // what the file leaves open, with the likelier answers
	guesses  []*guess       // one for each column
	period   float64        // the step; 0 if unknown
}

// Draft returns a commented problem file for a log, with the columns that it
// found and its guesses at their roles. The settings are the user's, and stand.
func Draft(path string, settings problem.Log) (toml string, err error) {
	f, err := open(path, settings)
	if err != nil {
		return "", err
	}
	defer f.table.Close()
	d := &draft{file: f, settings: settings}
	if err := d.survey(); err != nil {
		return "", err
	}
	guessRoles(d.guesses, f.rows, f.isRun())
	if len(d.with(state)) == 0 || len(d.with(action)) == 0 {
		return "", bad.Input("%s: a log needs two columns of numbers besides the time: a state and an action", path)
	}
	taken := names{}
	for _, g := range d.with(state, action, disturbance, setpoint) {
		// A bad cell would only fail the fit, so say so now.
		if g.column.Bad != nil {
			return "", g.column.Bad
		}
		d.doubts.Decimal = cmp.Or(d.doubts.Decimal, g.column.Guess.Decimal)
		g.name = taken.from(g.Stem, fmt.Sprintf("%s%d", g.role, g.column.Index+1))
	}
	d.writeSurvey()
	d.writeVariables(taken)
	d.writeLog()
	return d.String(), nil
}

// survey reads every column, and settles the time, the episodes and the step.
func (d *draft) survey() (err error) {
	all, headings := Options{To: math.MaxInt}, d.table.Headings
	if len(headings) > maxDraftColumns {
		return bad.Input("%s: %d columns are more than the %d that init will draft from; write the problem file by hand", d.path, len(headings), maxDraftColumns)
	}
	var times timeColumns
	if d.isRun() {
		d.askRun(all)
	} else {
		if i := slices.IndexFunc(headings, looksLikeEpisode); i >= 0 && d.settings.Episode == "" {
			d.settings.Episode = d.reference(i)
		}
		if times, err = d.askTime(d.settings, all); err != nil {
			return err
		}
		if err = d.askEpisode(d.settings, all); err != nil {
			return err
		}
	}
	for i, h := range headings {
		d.guesses = append(d.guesses, &guess{Heading: h, column: d.ask(i, table.Numbers, 0, all.To)})
	}
	if d.frame, err = d.table.Read(d.asked); err != nil {
		return err
	}
	if d.rows = len(d.frame.Line); d.rows < 2 {
		return bad.Input("%s: the file has %s; a log needs many", d.path, count(d.rows, "data row"))
	}
	for _, g := range d.guesses {
		g.spread = spreadOf(slices.Values(g.column.Values))
	}
	if d.episode != nil {
		if labels := d.episode.Values; labels[d.rows-1]*2 > float64(d.rows) && !d.isRun() {
			d.episode, d.settings.Episode = nil, "" // it numbers the rows
		} else {
			d.guesses[d.episode.Index].set(episodeRole, "")
		}
	}

	numeric := slices.DeleteFunc(slices.Clone(d.guesses), func(g *guess) bool { return g.n == 0 })
	if c := times.suspect; c != nil && len(numeric) > 2 && isRegular(c.Values) {
		times = timeColumns{main: c}
	}
	for _, c := range []*table.Column{times.main, times.date} {
		if c != nil {
			d.doubts.Decimal, d.doubts.DateOrder = cmp.Or(d.doubts.Decimal, c.Guess.Decimal), cmp.Or(d.doubts.DateOrder, c.Guess.DateOrder)
			c.Doubt = nil
		}
	}
	if err := d.setTime(times, d.settings); err != nil {
		return err
	}
	if d.time != nil {
		if d.newestFirst() {
			d.reverse()
		}
		d.guesses[times.main.Index].set(timeRole, "")
		if times.date != nil {
			d.guesses[times.date.Index].set(timeRole, "")
		}
		d.settings.Time = d.reference(times.main.Index)
		if d.period, err = d.pace(0); err != nil {
			d.settings.Time = noTime
			d.warnf("the times repeat, so rows count as one step apart")
		} else if d.settings.TimeUnit == "" {
			d.settings.TimeUnit = d.unit
		}
	} else if times.main != nil {
		d.settings.Time = noTime
	}
	for _, g := range d.guesses {
		if d.period == 0 && g.changes == 0 && g.lo > 0 && g.lo < 1e6 && periodName.MatchString(table.Fold(g.Stem)) {
			d.period = g.lo
			g.set(unused, "the step")
		}
	}
	return nil
}

// reference returns the heading of a column if that finds it, and else its number.
func (d *draft) reference(index int) string {
	name := d.table.Headings[index].Name
	if i, _ := d.table.Find(name); i == index && name != noTime && name == printable(name) {
		return name
	}
	return strconv.Itoa(index + 1)
}

func (d *draft) with(roles ...role) []*guess {
	return slices.DeleteFunc(slices.Clone(d.guesses), func(g *guess) bool { return !slices.Contains(roles, g.role) })
}

func (d *draft) printf(format string, args ...any) { fmt.Fprintf(d, format, args...) }

func (d *draft) writeSurvey() {
	d.printf("# A problem drafted from %s, which has %s.\n", printable(d.path), count(d.rows, "data row"))
	d.printf("# The roles and the reward are guesses. Check them, then run wary fit.\n#\n")
	var rows strings.Builder
	w := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "#  column\theading\tvalues\trole")
	for i, g := range d.guesses {
		values, why := "", ""
		if g.changes > 0 {
			values = fmt.Sprintf("%.6g to %.6g", g.lo, g.hi)
		} else if g.n > 0 {
			values = fmt.Sprintf("%.6g", g.lo)
		}
		if g.n > 0 && g.Unit != "" {
			values += " " + printable(g.Unit)
		}
		if g.n > 0 && g.n < d.rows {
			values += fmt.Sprintf(", %d missing", d.rows-g.n)
		}
		if g.why != "" {
			why = " (" + g.why + ")"
		}
		fmt.Fprintf(w, "#  %d\t%s\t%s\t%s%s\n", i+1, printable(g.Name), values, g.role, printable(why))
	}
	w.Flush()
	d.WriteString(rows.String())
	for _, warning := range slices.Concat(d.table.Warnings, d.warnings) {
		d.printf("#\n# Note: %s\n", printable(warning))
	}
	if d.period > 0 {
		d.printf("\nstep = %s  # seconds between rows; a longer step resamples the log\n", float(d.period))
	} else {
		d.printf("\n# step = 1.0  # seconds between rows, which the log does not give\n")
	}
}

func (d *draft) writeVariables(taken names) {
	// Each setpoint of the log is paired with a state, in order, and at least one state has a target.
	states, targets := d.with(state), d.with(setpoint)
	if len(targets) == 0 {
		middle := roundTo(states[0].lo/2+states[0].hi/2, 3)
		targets = []*guess{{name: taken.from("target", ""), spread: spread{lo: middle, hi: middle}}}
	}
	var costs []string
	for i := range min(len(states), len(targets)) {
		miss := fmt.Sprintf("next.%s - %s", states[i].name, targets[i].name)
		if states[i].isAngle() {
			miss = "wrap(" + miss + ")"
		}
		costs = append(costs, "("+miss+")^2")
	}
	for _, g := range d.with(action) {
		// Swinging an action across its range costs as much as missing by a tenth of the state's.
		if weight := 0.01 * math.Pow((states[0].hi-states[0].lo)/(g.hi-g.lo), 2); weight > 0 && weight < math.MaxFloat32 {
			costs = append(costs, fmt.Sprintf("%g*(%s - prev.%[2]s)^2", roundTo(weight, 1), g.name))
		}
	}
	d.printf("\n# A guess: hold %s at %s, and move the actions gently.\n", states[0].name, targets[0].name)
	d.printf("reward = \"-%s\"\n", strings.Join(costs, " - "))

	for _, g := range states {
		d.writeHead(state, g)
		if g.isAngle() {
			d.printf("angle = true  # a guess: radians, the same every turn\n")
		} else if angular.MatchString(g.name) {
			d.printf("# angle = true  # if it is in radians, and the same every turn\n")
		}
		d.printf("start = %s  # where simulate starts without a log\n", float(roundTo(g.first(), 6)))
		if !g.isAngle() {
			d.printf("# range = [-inf, inf]  # what is physically possible; a reading far outside it is a sensor's fault\n")
		}
		d.printf("# limit = [%s, %s]  # what the controller must keep to\n", float(roundTo(g.lo, 4)), float(roundTo(g.hi, 4)))
	}
	for _, g := range d.with(action) {
		d.writeHead(action, g)
		if slices.ContainsFunc(g.column.Values, func(v float64) bool { return v > g.lo && v < g.hi }) || g.lo != 0 || g.hi != 1 {
			d.printf("range = [%s, %s]  # as far as the log goes; put the actuator's own\n", float(outward(g.lo, g, math.Floor)), float(outward(g.hi, g, math.Ceil)))
		} else {
			d.printf("values = [0.0, 1.0]\n")
		}
	}
	for _, g := range d.with(disturbance) {
		d.writeHead(disturbance, g)
		d.printf("value = %s  # used where nothing measures it\n", float(roundTo(g.first(), 6)))
	}
	for _, g := range targets {
		d.writeHead(setpoint, g)
		d.printf("value = %s  # a guess\n", float(roundTo(g.lo/2+g.hi/2, 4)))
	}
}

// angular matches the names of states that may be angles.
var angular = regexp.MustCompile(`(?i)angle|theta|phi|position|heading|yaw`)

func (g *guess) isAngle() bool { return g.Unit == "rad" || g.wraps() }

func (g *guess) first() float64 { return g.column.Values[slices.IndexFunc(g.column.Values, isSet)] }

// outward rounds an end of a column's range to about a hundredth of its width.
func outward(end float64, g *guess, round func(float64) float64) float64 {
	grain := math.Pow(10, math.Floor(math.Log10(g.hi-g.lo))-2)
	if rounded := round(roundTo(end/grain, 12)) * grain; isSet(rounded) && !math.IsInf(rounded, 0) {
		return roundTo(rounded, 12)
	}
	return end
}

func (d *draft) writeHead(r role, g *guess) {
	d.printf("\n[[%s]]\nname = %q\n", r, g.name)
	if g.column == nil {
		return
	}
	if ref := d.reference(g.column.Index); ref != g.name {
		d.printf("column = %s\n", columnValue(ref))
	}
	if g.Unit != "" {
		d.printf("unit = %q\n", printable(g.Unit))
	}
}

func (d *draft) writeLog() {
	s := d.settings
	var lines []string
	add := func(key, value, comment string) {
		if value != `""` {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s = %s  # %s", key, value, comment), "  # "))
		}
	}
	add("time", columnValue(s.Time), "")
	add("time_unit", strconv.Quote(s.TimeUnit), "check it: s, ms, us, ns, min, h or d")
	add("episode", columnValue(s.Episode), "a change of value starts an episode")
	add("sheet", strconv.Quote(printable(s.Sheet)), "")
	add("decimal", strconv.Quote(s.Decimal), "")
	add("decimal", strconv.Quote(d.doubts.Decimal), `a guess: the file is ambiguous; with "." 1,234 is over a thousand`)
	add("date_order", strconv.Quote(s.DateOrder), "")
	add("date_order", strconv.Quote(d.doubts.DateOrder), `a guess: the file is ambiguous between "dmy" and "mdy"`)
	if lines != nil {
		d.printf("\n[log]\n%s\n", strings.Join(lines, "\n"))
	}
}

func columnValue(reference string) string {
	if n, err := strconv.Atoi(reference); err == nil && n > 0 && n <= maxDraftColumns && strconv.Itoa(n) == reference {
		return reference
	}
	return strconv.Quote(reference)
}

// printable keeps a user's text on one line. Go quotes what is left as TOML does.
func printable(s string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return ' '
		}
		return c
	}, s)
}

// float writes a TOML float.
func float(v float64) string {
	format := byte('f')
	if size := math.Abs(v); size != 0 && (size < 1e-4 || size > 1e15) {
		format = 'e'
	}
	s := strconv.FormatFloat(v+0, format, -1, 64)
	if !strings.ContainsAny(s, ".e") {
		s += ".0"
	}
	return s
}
