// Package report writes a run, a model or a sweep as one HTML page that needs
// no network. Each page opens with a verdict and a few figures, and goes on to
// the charts that support them.
package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/chart"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
	//go:embed scrubber.js
	scrubber string
	//go:embed report.js
	script string
)

// mostVariables of each kind are drawn, which bounds the size of a page.
const mostVariables = 20

// A page is all that the template sees. Every string in it is escaped.
type page struct {
	Kind, Title, About string
	Verdict            verdict
	Figures            []figure
	Sections           []section
}

type verdict struct {
	Tone     tone
	Headline string
	Reasons  []string
}

// A tone is a CSS class.
type tone string

const (
	neutral tone = "neutral"
	good    tone = "good"
	mixed   tone = "mixed"
	poor    tone = "poor"
)

func (v *verdict) say(format string, args ...any) {
	v.Reasons = append(v.Reasons, fmt.Sprintf(format, args...))
}

// doubt gives a reason that keeps the verdict from being good.
func (v *verdict) doubt(format string, args ...any) {
	if v.say(format, args...); v.Tone != poor {
		v.Tone = mixed
	}
}

type figure struct{ Value, Label string }

type section struct {
	Title, Text string
	Scenes      []scene
	Charts      []chart.Chart
	Group       *chart.Group // if the charts share a cursor and a zoom
	Tall        bool
	Class       string // of CSS
	Events      []event
	Table       [][]string // the first row is the heading
	Prose       bool       // the table holds sentences, not numbers
	Listing     string
}

// table makes a table of one column.
func table(lines []string) (rows [][]string) {
	for _, line := range lines {
		rows = append(rows, []string{line})
	}
	return rows
}

// linked gives a section's charts one cursor, which moves by a step of their x axis.
func (s section) linked(step float64) section {
	s.Group = &chart.Group{Step: step}
	return s
}

// add appends the sections that have something to show.
func (p *page) add(sections ...section) {
	for _, s := range sections {
		var drawn []chart.Chart
		for _, c := range s.Charts {
			if len(c.Series) > 0 {
				drawn = append(drawn, c)
			}
		}
		if s.Charts = drawn; drawn != nil || s.Scenes != nil || s.Events != nil || len(s.Table) > 1 || s.Listing != "" {
			if s.Group != nil {
				s.Group.Charts = drawn
			}
			p.Sections = append(p.Sections, s)
		}
	}
}

func (p *page) html() ([]byte, error) { return render("report", p, scrubber+script, "") }

// render fills one of the templates. The page may run its own style and script,
// and do nothing else unless a further directive allows it.
func render(name string, data any, script, directive string) ([]byte, error) {
	// A browser drops carriage returns before it checks a hash.
	css, js := strings.ReplaceAll(chart.PageCSS()+style, "\r", ""), strings.ReplaceAll(chart.Script()+script, "\r", "")
	t, err := template.New("").Parse(layout)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = t.ExecuteTemplate(&b, name, map[string]any{
		"Page": data, "Style": template.CSS(css), "Script": template.JS(js),
		"Policy": fmt.Sprintf("default-src 'none'; img-src data:; style-src %s; script-src %s; %s", hash(css), hash(js), directive),
	})
	return b.Bytes(), err
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// number writes a value to about three digits, and a dash if it is undefined.
func number(v float64) string {
	var text string
	switch size := math.Abs(v); {
	case v-v != 0:
		return "–"
	case size >= 100 && size < 1e9:
		text = thousands(int(math.Round(size)))
	default:
		text = strconv.FormatFloat(size, 'g', 3, 64)
	}
	if v < 0 {
		return "−" + text
	}
	return text
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func withUnit(name, unit string) string {
	if unit == "" {
		return name
	}
	return name + " (" + unit + ")"
}

// shown returns the variables that are drawn.
func shown[T any](variables []T) []T { return variables[:min(len(variables), mostVariables)] }

// omitted is a sentence to append if some variables are not drawn.
func omitted(counts ...int) string {
	for _, n := range counts {
		if n > mostVariables {
			return fmt.Sprintf(" Only the first %d variables of a kind are drawn.", mostVariables)
		}
	}
	return ""
}

// A clock turns steps into a time axis, in a unit that suits their span.
type clock struct {
	chart.Axis
	perStep float64
	start   int // steps before step 0
}

func newClock(name string, period float64, steps int) clock {
	unit, seconds := "s", 1.0
	switch span := period * float64(steps); {
	case period == 0:
		return clock{Axis: chart.Axis{Label: withUnit(name, "steps"), Whole: true}, perStep: 1}
	case span > 5*86400:
		unit, seconds = "days", 86400
	case span > 5*3600:
		unit, seconds = "h", 3600
	case span > 20*60:
		unit, seconds = "min", 60
	}
	return clock{Axis: chart.Axis{Label: withUnit(name, unit)}, perStep: period / seconds}
}

func (c clock) at(step int) float64 { return float64(c.start+step) * c.perStep }

// curve samples a function at steps from:to.
func (c clock) curve(from, to int, value func(step int) float64) *chart.Trace {
	var t chart.Trace
	for step := from; step < to; step++ {
		t.Add(c.at(step), value(step))
	}
	return &t
}

func level(name, class string, y float64) chart.Series {
	return chart.Series{Name: name, Mark: chart.Level, Class: class, Y: []float64{y}}
}

var colours = []string{"blue", "orange", "green", "purple", "red", "sky", "brown", "ink"}
