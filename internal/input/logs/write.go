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

	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

func (d *draft) printf(format string, args ...any) { fmt.Fprintf(d, format, args...) }

func (d *draft) writeSurvey() {
	for _, s := range d.surveys {
		d.printf("# A problem drafted from %s, which has %s", printable(s.path), count(s.rows, "data row"))
		if s.long != nil {
			d.printf(" of the tags below")
		}
		d.printf(".\n")
	}
	d.printf("# The roles and the reward are guesses. Check them, then run wary fit.\n#\n")
	var rows strings.Builder
	w := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "#  column\theading\tvalues\trole")
	for _, g := range d.guesses {
		values, why := "", ""
		if g.changes > 0 {
			values = fmt.Sprintf("%.6g to %.6g", g.lo, g.hi)
		} else if g.n > 0 {
			values = fmt.Sprintf("%.6g", g.lo)
		}
		if g.n > 0 && g.Unit != "" {
			values += " " + printable(g.Unit)
		}
		if missing := len(g.column.Values) - g.n; g.scattered && g.regular && g.from.time != nil {
			values += ", every " + seconds(g.interval)
		} else if g.scattered {
			values += ", " + count(g.n, "reading")
		} else if g.n > 0 && missing > 0 {
			values += fmt.Sprintf(", %d missing", missing)
		}
		if g.why != "" {
			why = " (" + g.why + ")"
		}
		fmt.Fprintf(w, "#  %d\t%s\t%s\t%s%s\n", g.index+1, printable(g.Name), values, g.role, printable(why))
	}
	w.Flush()
	d.WriteString(rows.String())
	for _, warning := range d.notes() {
		d.printf("#\n# Note: %s\n", printable(warning))
	}
	if d.period > 0 {
		d.printf("\nstep = %s  # seconds between rows; a longer step resamples the log\n", float(d.period))
	} else {
		d.printf("\n# step = 1.0  # seconds between rows, which the log does not give\n")
	}
}

// notes lists the files' warnings, and what the draft cannot tell.
func (d *draft) notes() (notes []string) {
	const many = 20
	const remedy = "name the columns that matter, as in wary init LOG --state A,B --action C"
	for _, s := range d.surveys {
		notes = append(notes, s.warnings...)
	}
	var unsure []string
	for _, g := range d.guesses {
		if g.unsure {
			unsure = append(unsure, g.name)
		}
	}
	if used := d.variables(); len(used) > many && slices.ContainsFunc(used, func(g *guess) bool { return g.why != asNamed }) {
		notes = append(notes, fmt.Sprintf("%d variables are many for one model; %s", len(used), remedy))
	} else if unsure != nil {
		notes = append(notes, fmt.Sprintf("wary cannot tell the role of %s from the log; correct it below, or %s", strings.Join(unsure, ", "), remedy))
	}
	return notes
}

func (d *draft) writeVariables(setpoints []*guess) {
	for _, g := range d.with(state) {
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
	for _, g := range setpoints {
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
	if g.reference != g.name {
		d.printf("column = %s\n", columnValue(g.reference))
	}
	if g.Unit != "" {
		d.printf("unit = %q\n", printable(g.Unit))
	}
	interval := cmp.Or(d.period*weight(g.from.time != nil), 1)
	switch {
	case !g.scattered:
	case r == state && !g.deadband && (!g.ticking || g.interval > 1.5*interval):
		d.printf("measured = \"sometimes\"  # not at every step; if it is recorded on change, put fill = \"hold\" instead\n")
	case g.deadband, r != state && !g.polled(r, interval):
		d.printf("fill = \"hold\"  # recorded on change; max_age limits how long a value stands\n")
	}
}

// commonSettings returns the settings and the doubts that suit every file.
func (d *draft) commonSettings() (s problem.Log, doubts table.Settings) {
	s = d.surveys[0].settings
	for _, other := range d.surveys {
		agree := func(own *string, others string) {
			if *own != others {
				*own = ""
			}
		}
		agree(&s.Time, other.settings.Time)
		agree(&s.TimeUnit, other.settings.TimeUnit)
		agree(&s.Episode, other.settings.Episode)
		if s.Tag == nil {
			s.Tag, s.Value = other.settings.Tag, other.settings.Value
		}
		doubts.Decimal, doubts.DateOrder = cmp.Or(doubts.Decimal, other.doubts.Decimal), cmp.Or(doubts.DateOrder, other.doubts.DateOrder)
	}
	s.Missing = slices.Clone(s.Missing)
	used := d.variables()
	for _, g := range used {
		for _, v := range g.markers {
			possible := slices.ContainsFunc(used, func(o *guess) bool { return o.lo <= v && v <= o.hi })
			if mark := fmt.Sprint(v); !possible && !slices.Contains(s.Missing, mark) {
				s.Missing = append(s.Missing, mark)
			}
		}
	}
	return s, doubts
}

func (d *draft) writeLog() {
	s, doubts := d.commonSettings()
	list := func(items []string, spell func(string) string) string {
		if len(items) == 0 {
			return `""`
		}
		spelt := make([]string, len(items))
		for i, item := range items {
			spelt[i] = spell(item)
		}
		return "[" + strings.Join(spelt, ", ") + "]"
	}
	var lines []string
	add := func(key, value, comment string) {
		if value != `""` {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s = %s  # %s", key, value, comment), "  # "))
		}
	}
	add("time", columnValue(s.Time), "")
	add("time_unit", strconv.Quote(s.TimeUnit), "check it: s, ms, us, ns, min, h or d")
	add("episode", columnValue(s.Episode), "a change of value starts an episode")
	add("tag", list(s.Tag, columnValue), "each row has one value, of the variable that this names")
	add("value", columnValue(s.Value), "")
	add("separator", quoted(s.Separator), "")
	add("encoding", quoted(s.Encoding), "")
	add("missing", list(s.Missing, quoted), "these mark a missing value")
	add("sheet", strconv.Quote(printable(s.Sheet)), "")
	add("decimal", strconv.Quote(s.Decimal), "")
	add("decimal", strconv.Quote(doubts.Decimal), `a guess: the file is ambiguous; with "." 1,234 is over a thousand`)
	add("date_order", strconv.Quote(s.DateOrder), "")
	add("date_order", strconv.Quote(doubts.DateOrder), `a guess: the file is ambiguous between "dmy" and "mdy"`)
	if lines != nil {
		d.printf("\n[log]\n%s\n", strings.Join(lines, "\n"))
	}
}

func columnValue(reference string) string {
	if n, err := strconv.Atoi(reference); err == nil && n > 0 && n <= maxDraftColumns && strconv.Itoa(n) == reference {
		return reference
	}
	return quoted(reference)
}

// quoted writes a TOML string.
func quoted(s string) string {
	var text strings.Builder
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			text.WriteString(`\` + string(c))
		case c == '\t':
			text.WriteString(`\t`)
		case unicode.IsPrint(c):
			text.WriteRune(c)
		default:
			fmt.Fprintf(&text, `\U%08X`, c)
		}
	}
	return `"` + text.String() + `"`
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
