package logs

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/wary/wary/problem"
)

// A tag is a simulated variable: NaN where its sensor had failed, and Inf where it was not read.
type tag struct {
	name, unit string
	input      bool
	values     []float64
}

// simulate heats a vessel in a room whose temperature steps, with a level that is
// read at every so many rows. Ticks are the rows' times, in steps, and have a gap.
func simulate(random *rand.Rand, slow int) (ticks []int, tags []tag) {
	tags = []tag{{name: "level", unit: "mm"}, {name: "temp", unit: "°C"}, {name: "heater", unit: "%", input: true}, {name: "ambient", unit: "°C", input: true}}
	level, temp, heater, ambient := 50.0, 20.0, 0.0, 10.0
	gap, failure := 20+random.IntN(200), 10+random.IntN(150)
	for t := range 120 {
		if t%2 == 0 && random.IntN(4) == 0 || t%17 == 0 {
			heater = float64((int(heater) + 20 + random.IntN(60)) % 100)
		}
		if t%3 == 0 && random.IntN(4) == 0 || t%31 == 0 {
			ambient = float64((int(ambient) + 5 + random.IntN(10)) % 20)
		}
		row := []float64{math.Round(100*level) / 100, math.Round(100*temp) / 100, heater, ambient}
		if t%slow != 0 {
			row[0] = math.Inf(1)
		}
		if t >= failure && t < failure+3 {
			row[1] = math.NaN()
		}
		if t < gap || t >= gap+6 {
			ticks = append(ticks, t)
			for i, v := range row {
				tags[i].values = append(tags[i].values, v)
			}
		}
		level, temp = level+0.02*(temp-level)+0.05*random.NormFloat64(), temp+0.1*(ambient+0.4*heater-temp)+0.05*random.NormFloat64()
	}
	return ticks, tags
}

// A reading is written as cells.
type reading struct {
	tick                int
	at                  time.Time
	time, value, status string
}

// An exporter writes tags in the forms that it draws.
type exporter struct {
	*rapid.T
	dir     string
	step    time.Duration
	ticks   []int
	failure string // how a failed reading is written
	spell   func(time.Time) string
	paths   []string
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func (e *exporter) readings(g tag, lagging bool) (list []reading) {
	onChange, units, lag := g.input && pick(e.T, "on change", false, true), pick(e.T, "units", false, true), time.Duration(0)
	if lagging {
		lag = e.step / 100 * pick[time.Duration](e.T, "lag", 0, 4, 20)
	}
	for r, v := range g.values {
		at := time.Date(2031, 3, 17, 6, 0, 0, 0, time.UTC).Add(time.Duration(e.ticks[r])*e.step + lag)
		x := reading{e.ticks[r], at, e.spell(at), strconv.FormatFloat(v, 'f', 2, 64), "Good"}
		switch {
		case math.IsInf(v, 0), onChange && r > 0 && v == g.values[r-1]:
			continue
		case math.IsNaN(v):
			x.value, x.status = e.failure, "Bad"
		case units:
			x.value += " " + g.unit
		}
		list = append(list, x)
	}
	return list
}

// write puts some tags in one file.
func (e *exporter) write(tags []tag) {
	shape, flagged := pick(e.T, "shape", "wide", "sparse", "long", "pens"), e.failure != ""
	all, series := []reading{}, make([][]reading, len(tags))
	header, rows := []string{"time"}, [][]string{}
	for i, g := range tags {
		series[i] = e.readings(g, shape != "wide")
		if all = append(all, series[i]...); shape == "pens" && i > 0 {
			header = append(header, g.name+" time")
		}
		if header = append(header, g.name); flagged {
			header = append(header, "Quality")
		}
	}
	width := 1 + int(weight(flagged))
	cells := func(x reading) []string { return []string{x.value, x.status}[:width] }
	switch shape {
	case "long":
		header = []string{"Timestamp", "TagName", "Value", "Quality"}[:2+width]
		for i, g := range tags {
			for _, x := range series[i] {
				rows = append(rows, append([]string{x.time, g.name}, cells(x)...))
			}
		}
		if pick(e.T, "in order of time", false, true) {
			rows = byTime(rows, all)
		}
	case "pens":
		header[0] = tags[0].name + " time"
		for i, list := range series {
			for r, x := range list {
				if r == len(rows) {
					rows = append(rows, make([]string, len(header)))
				}
				copy(rows[r][i*(1+width):], append([]string{x.time}, cells(x)...))
			}
		}
	default:
		var times []reading
		for i, list := range series {
			for _, x := range list {
				r := slices.IndexFunc(times, func(old reading) bool { return shape == "wide" && old.tick == x.tick })
				if r < 0 {
					r, times, rows = len(rows), append(times, x), append(rows, make([]string, len(header)))
				}
				rows[r][0] = x.time
				copy(rows[r][1+i*width:], cells(x))
			}
		}
		rows = byTime(rows, times)
	}
	if pick(e.T, "newest first", false, false, true) {
		slices.Reverse(rows)
	}
	e.save(header, rows)
}

func byTime(rows [][]string, times []reading) (sorted [][]string) {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return times[a].at.Compare(times[b].at) })
	for _, i := range order {
		sorted = append(sorted, rows[i])
	}
	return sorted
}

func (e *exporter) save(header []string, rows [][]string) {
	var data bytes.Buffer
	format := pick(e.T, "format", ",", ";", "\t", "gzip", "parquet")
	if format == "parquet" && !slices.Contains(header, "Quality") && header[0] == "Timestamp" {
		type row struct{ Timestamp, TagName, Value string }
		var list []row
		for _, r := range rows {
			list = append(list, row{r[0], r[1], r[2]})
		}
		if err := parquet.Write(&data, list); err != nil {
			e.Fatal(err)
		}
	} else {
		separator := map[string]string{";": ";", "\t": "\t"}[format]
		for _, row := range append([][]string{header}, rows...) {
			data.WriteString(strings.Join(row, cmp.Or(separator, ",")) + "\n")
		}
		e.Log(data.String()[:min(data.Len(), 400)])
	}
	if plain := bytes.Clone(data.Bytes()); format == "gzip" {
		data.Reset()
		w, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
		w.Write(plain)
		w.Close()
	}
	e.paths = append(e.paths, filepath.Join(e.dir, fmt.Sprint("export", len(e.paths))))
	if err := os.WriteFile(e.paths[len(e.paths)-1], data.Bytes(), 0o600); err != nil {
		e.Fatal(err)
	}
}

func cleanCSV(ticks []int, tags []tag, step time.Duration) string {
	text := "time,level,temp,heater,ambient\n"
	for r, tick := range ticks {
		text += fmt.Sprint(float64(tick) * step.Seconds())
		for _, g := range tags {
			text += "," + strings.NewReplacer("NaN", "", "+Inf", "").Replace(fmt.Sprint(g.values[r]))
		}
		text += "\n"
	}
	return text
}

func transitions(l *Log) (text string) {
	for _, e := range l.Data.Episodes {
		text += fmt.Sprintln(l.Step, e.Measured(), e.Input)
	}
	return text
}

func TestEveryMixOfFormsGivesTheSameTransitions(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		seed.Set("1")
	}
	dir, clean := t.TempDir(), save(t, "")
	rapid.Check(t, func(t *rapid.T) {
		slow, random := pick(t, "rows to a level", 1, 5), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		ticks, tags := simulate(random, slow)
		e := &exporter{T: t, dir: dir, ticks: ticks, step: pick(t, "step", time.Second/10, 2*time.Second, 15*time.Minute), failure: pick(t, "failure", "", "0", "I/O Timeout")}
		layout := pick(t, "times", time.RFC3339Nano, "20060102T150405.000Z", "01/02/2006 15:04:05.000", "2006-01-02t15:04:05.000-07:00[Etc/UTC]", "")
		if e.spell = func(at time.Time) string { return at.Format(layout) }; layout == "" {
			e.spell = func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) }
		}

		p := &problem.Problem{States: []problem.State{{Name: "level"}, {Name: "temp"}}, Actions: []problem.Action{{Name: "heater"}}, Disturbances: []problem.Signal{{Name: "ambient"}}}
		if slow > 1 {
			p.States[0].Measured = problem.Sometimes
		}
		if err := os.WriteFile(clean, []byte(cleanCSV(ticks, tags, e.step)), 0o600); err != nil {
			t.Fatal(err)
		}
		want, err := Read(p, []string{clean}, Options{})
		if err != nil {
			t.Fatal(err)
		}

		if p.Actions[0].Shift = pick(t, "shift", 0, 0, 1); p.Actions[0].Shift == 1 {
			tags[2].values = append([]float64{0}, tags[2].values[:len(ticks)-1]...)
		}
		random.Shuffle(len(tags), func(i, j int) { tags[i], tags[j] = tags[j], tags[i] })
		for some := range slices.Chunk(tags, pick(t, "tags in a file", 4, 2, 1)) {
			e.write(some)
		}
		text, err := Draft(e.paths, problem.Log{}, Roles{})
		if err != nil {
			t.Fatal(err)
		}
		drafted, err := problem.Parse("draft.toml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		slices.SortFunc(drafted.States, func(a, b problem.State) int { return strings.Compare(a.Name, b.Name) })
		drafted.Actions[0].Shift = p.Actions[0].Shift
		for _, p := range []*problem.Problem{p, drafted} {
			got, err := Read(p, e.paths, Options{})
			if err != nil {
				t.Fatalf("%v with\n%s", err, p.TOML())
			}
			if transitions(got) != transitions(want) {
				t.Fatalf("%s %q with\n%s\ngot\n%swant\n%s", got.Summary(), got.Warnings, p.TOML(), transitions(got), transitions(want))
			}
		}
	})
}
