package logs

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	_ "github.com/wary/wary/internal/input/table/parquet"
	_ "github.com/wary/wary/internal/input/table/xlsx"
	"github.com/wary/wary/problem"
)

func save(t testing.TB, data string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

type edit = func(*problem.Problem, *Options)

// read reads a state x and an action u from a log whose lines are separated by "|".
func read(t *testing.T, data string, change edit) (*Log, error) {
	p, o := &problem.Problem{States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "u"}}}, Options{}
	if change != nil {
		change(p, &o)
	}
	return Read(p, []string{save(t, strings.ReplaceAll(data, "|", "\n")+"\n")}, o)
}

func step(s float64) edit { return func(p *problem.Problem, _ *Options) { p.Step = s } }

func show(l *Log) string {
	s := fmt.Sprint(l.Step)
	for e, episode := range l.Data.Episodes {
		s += fmt.Sprintf(" %v%.4g%.4g", l.Origins[e].Row, episode.State, episode.Input)
	}
	return s
}

func TestEpisodes(t *testing.T) {
	const ramp = "t,x,u|0,0,0|1,1,2|2,2,4|3,3,6|4,4,8|5,5,10"
	for _, c := range []struct {
		name, data string
		change     edit
		want, says string // step [rows][states][inputs]...
	}{
		{"no time", "x,u|1,5|2,6|3,", step(2), "2 [0 1 2][1 2 3][5 6]", "nothing dropped"},
		{"jitter and a gap", "time,x,u|0,1,5|1.02,2,6|2,3,7|4,4,8|5,5,9", nil, "1 [0 1 2][1 2 3][5 6] [3 4][4 5][8]", "at a gap in time (first at line 5)"},
		{"missing state", "x,u|1,5|2,6|NA,7|4,8|5,9", nil, "0 [0 1][1 2][5] [3 4][4 5][8]", "1 row with no value for x (first at line 4)"},
		{"missing action", "x,u|1,5|2,|3,7|4,8", nil, "0 [0 1][1 2][5] [2 3][3 4][7]", "after a row with no value for u"},
		{"episode column", "k,x,u|a,1,5|a,2,6|b,3,7|b,4,8", func(p *problem.Problem, _ *Options) { p.Log.Episode = "K" }, "0 [0 1][1 2][5] [2 3][3 4][7]", "episode column"},
		{"time resets", "t,x,u|0,1,5|1,2,6|2,3,7|0,4,8|1,5,9|2,6,9", nil, "1 [0 1 2][1 2 3][5 6] [3 4 5][4 5 6][8 9]", "goes back"},
		{"repeated time", "t,x,u|0,1,5|1,2,6|1,2,6|2,3,7", nil, "1 [0 1 3][1 2 3][5 6]", "repeat the time"},
		{"newest first", "t,x,u|2,3,7|1,2,6|0,1,5", nil, "1 [2 1 0][1 2 3][5 6]", "newest row"},
		{"midnight", "at,x,u|23:59:58,1,5|23:59:59,2,6|00:00:00,3,7", nil, "1 [0 1 2][1 2 3][5 6]", `"at"`},
		{"date and clock", "d,c,x,u|2025-03-01,08:00,1,5|2025-03-01,08:01,2,6|2025-03-02,08:02,3,7", nil, "60 [0 1][1 2][5]", "gap"},
		{"unit in heading", "Time (ms),x,u|0,1,5|20,2,6", nil, "0.02 [0 1][1 2][5]", "in ms"},
		{"since 1970", "timestamp,x,u|1700000000000,1,5|1700000000500,2,6", nil, "0.5 [0 1][1 2][5]", "in ms"},
		{"not a clock", "cycle time,x,u|3,1,5|9,2,6|4,3,7", nil, "0 [0 1 2][1 2 3][5 6]", "does not run like a time"},
		{"packed digits", "time,x,u|20250314235959,1,5|20250315000000,2,6", nil, "1 [0 1][1 2][5]", ""},
		{"calendar", "Year,Month,Day,Hour,x,u|2025,2,28,22,1,5|2025,2,28,23,2,6|2025,3,1,0,3,7|2025,3,1,1,4,8", nil, "3600 [0 1 2 3][1 2 3 4][5 6 7]", "columns 1 to 4"},
		{"interval in a title", "Sample interval: 250 ms|x,u|1,5|2,6", nil, "0.25 [0 1][1 2][5]", "title"},
		{"no unit", "time,x,u|0,1,5|20000,2,6", nil, "20000 [0 1][1 2][5]", `log.time_unit = "ms" or "us"`},
		{"autumn", "at,x,u|2025-10-26 01:00,1,5|2025-10-26 02:00,2,6|2025-10-26 02:00,3,7|2025-10-26 03:00,4,8", nil, "3600 [0 1][1 2][5] [2 3][3 4][7]", "clocks go back"},
		{"whole ratio", ramp, step(2), "2 [0 2 4][0 2 4][1 5]", "1 row short of a whole step"},
		{"fractional ratio", ramp, step(2.5), "2.5 [0 3 5][0 2.5 5][1.6 6.4]", "interpolated"},
		{"angle", "t,x,u|0,3,0|1,3,0|2,-3,0|3,-3,0", func(p *problem.Problem, _ *Options) { p.Step, p.States[0].Angle = 1.5, true }, "1.5 [0 2 3][3 3.142 -3][0 0]", ""},
		{"anchor", ramp, func(p *problem.Problem, o *Options) { p.Step, o.Anchor = 2, 3 }, "2 [1 3 5][1 3 5][3 7]", ""},
		{"blind", "x,u|1,5|2,6|oops,7|,8|9,", func(_ *problem.Problem, o *Options) { o.Anchor, o.Blind = 2, true }, "0 [0 1 2 3 4][1 2 NaN NaN NaN][5 6 7 8]", ""},
		{"rows", "x,u|1,5|oops,6|3,7|4,8|5,9", func(_ *problem.Problem, o *Options) { o.From, o.To = 2, 4 }, "0 [2 3][3 4][7]", "rows 2:4 of 5"},
		{"from", "x,a b,on|1,5,true|2,6,off|3,7,on", func(p *problem.Problem, _ *Options) { p.Actions[0].From = "`A B` * on" }, "0 [0 1 2][1 2 3][5 0]", ""},
		{"override", "x,u,v|1,5,7|2,6,8", func(p *problem.Problem, o *Options) {
			p.Actions[0].From, o.Columns = "2*u", map[string]string{"u": "3"}
		}, "0 [0 1][1 2][7]", ""},
		{"schedule", "x,u|1,5|2,6|3,7|4,8", func(p *problem.Problem, o *Options) {
			p.Disturbances, o.From = []problem.Signal{{Name: "d", Schedule: []problem.Change{{Value: 10}, {Step: 2, Value: 20}}}}, 1
		}, "0 [1 2 3][2 3 4][6 10 7 20]", "value or schedule"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l, err := read(t, c.data, c.change)
			if err != nil {
				t.Fatal(err)
			}
			if got := show(l); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			if said := l.Summary() + strings.Join(l.Warnings, "\n"); !strings.Contains(said, c.says) {
				t.Errorf("%q is not in:\n%s", c.says, said)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		data   string
		change edit
		want   string
	}{
		{"t,x,u|0,1,5|1,2,6", step(0.5), "set step = 1 or more"},
		{"t,x,u|0,1,5|0,2,6|0,3,7|1,4,8", nil, "repeat the time"},
		{"x,uu|1,5|2,6", nil, `did you mean "uu"`},
		{"x,u|1,5|2,hot|3,7", nil, `line 3, column 2 ("u"): "hot"`},
		{"x,u|1,|2,", nil, "no value for u"},
		{"when,x,u|03/04/2025,1,5|04/04/2025,2,6", nil, "log.date_order"},
		{"t,u|0,5|1,6", func(p *problem.Problem, _ *Options) { p.States[0].Name = "T" }, "or the time"},
		{"x,u|1,5|2,6", func(_ *problem.Problem, o *Options) { o.Columns = map[string]string{"uu": "1"} }, `no variable "uu"`},
		{"x,u|1,5|2,6", func(_ *problem.Problem, o *Options) { o.From = 2 }, "has 2 data rows"},
		{"x,u|1,5|2,6", func(p *problem.Problem, _ *Options) { p.Disturbances = []problem.Signal{{Name: "d"}} }, "disturbance d"},
	} {
		if _, err := read(t, c.data, c.change); !bad.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.data, err, c.want)
		}
	}
}

func TestFind(t *testing.T) {
	l, err := read(t, "x,u|1,5|2,6|,7|4,8|5,9", nil)
	if err != nil {
		t.Fatal(err)
	}
	if e, at, err := l.Find(4); e != 1 || at != 1 || err != nil {
		t.Errorf("Find(4) = %d, %d, %v", e, at, err)
	}
	for row, want := range map[int]string{2: "in no episode", 5: "0 to 4"} {
		if _, _, err := l.Find(row); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("Find(%d): %v", row, err)
		}
	}
}

func TestRunRecord(t *testing.T) {
	path := save(t, `run.episode,run.step,run.seq,run.time,x,goal,u,run.reward,run.terminated,run.source
1,0,,,1,9,5,-1,0,base
1,1,,,2,9,6,-2,1,base
1,2,,,3,9,,,,
2,0,,,4,8,7,,0,planner
2,1,,,5,8,8,-4,0,planner
2,2,,,6`)
	l, err := Read(&problem.Problem{
		Step: 3, Log: problem.Log{Time: "clock", Episode: "batch"},
		States: []problem.State{{Name: "x", Column: "Level"}}, Actions: []problem.Action{{Name: "u", From: "a*b"}},
		Setpoints: []problem.Signal{{Name: "goal"}, {Name: "price"}},
	}, []string{path}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(l.Step, l.Data.Episodes, l.Origins[1].Setpoint, l.Origins[0].LastInput, l.Origins[1].LastInput)
	if want := "3 [{[1 2 3] [5 6] [-1 -2] true [] 0} {[4 5] [7] [NaN] false [] 0}] [8 NaN 8 NaN] [NaN] [8]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if !strings.Contains(l.Warnings[0], "line 7, the last, is short") {
		t.Errorf("warnings: %q", l.Warnings)
	}
}

func TestWarnsOfPoorExcitation(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name   string
		policy func(t int, x, u float64) float64
		want   string
	}{
		{"random", func(int, float64, float64) float64 { return rng.Float64() }, ""},
		{"square wave", func(t int, _, _ float64) float64 { return float64(t / 40 % 2) }, ""},
		{"sine", func(t int, _, _ float64) float64 { return math.Sin(float64(t) / 9) }, ""},
		{"dithered P", func(_ int, x, _ float64) float64 { return 1 - x + rng.Float64() }, ""},
		{"constant", func(int, float64, float64) float64 { return 1 }, "never moves"},
		{"one step", func(t int, _, _ float64) float64 { return float64(t / 200) }, "barely moves"},
	} {
		data, x, u := "x,u", 0.0, 0.0
		for t := range 400 {
			u = c.policy(t, x, u)
			data += fmt.Sprintf("|%g,%g", x, u)
			x += 0.1*(u-x) + 0.02*rng.NormFloat64()
		}
		l, err := read(t, data, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(l.Warnings, "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// draftAndRead is `wary init` followed by the reading that `wary fit` does.
func draftAndRead(t testing.TB, path string) (*problem.Problem, *Log, error) {
	text, err := Draft([]string{path}, problem.Log{}, Roles{})
	if err != nil {
		return nil, nil, err
	}
	p, err := problem.Parse("draft.toml", []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	l, err := Read(p, []string{path}, Options{})
	return p, l, err
}

func TestDraft(t *testing.T) {
	for _, c := range []struct{ header, row, want string }{
		{"Time (ms),Run,Heater (%),Outside temp,Température [°C],Set point,note,spare", "%d00,1,%d,%.1f,%.2f,40,ok,0", "0.1 [Temperature] [Heater] [Outside_temp] Set_point"},
		{"", "%d\t%d\t%.1f\t%.2f", "1 [state3 state4] [action2] [] target"},
		{"day;u;x;x", "%02d/04/2025;%d;1,%03.0f;%.0f", "86400 [x x_2] [u] [] target"},
		{"t,u,\"a\n[[state]]\"\"\\\",step", "%d,%d,%.1f,%.2f", "1 [a_state state4_step] [u] [] target"},
	} {
		data := c.header + "\n"
		for i := range 12 {
			data += fmt.Sprintf(c.row+"\n", i+1, i/5*50, 5+3*math.Sin(float64(i)), 20+math.Sqrt(float64(i)))
		}
		p, l, err := draftAndRead(t, save(t, data))
		if err != nil {
			t.Errorf("%q: %v", c.header, err)
			continue
		}
		vars, _ := variables(p, nil)
		byRole := map[role][]string{}
		for _, v := range vars {
			byRole[v.role] = append(byRole[v.role], v.name)
		}
		got := fmt.Sprintf("%g %v %v %v %s", p.Step, byRole[state], byRole[action], byRole[disturbance], byRole[setpoint][0])
		if got != c.want || l.Data.Len() != 11 {
			t.Errorf("%q: got %s with %d transitions, want %s", c.header, got, l.Data.Len(), c.want)
		}
	}
}

// Whatever the file, a draft parses, and reading gives finite data or blames the input.
func FuzzDraftAndRead(f *testing.F) {
	f.Add("t,x,u,run\n0,1,5,a\n1,2,6,a\n2,,7,a\n4,4,8,b\n5,3,1,b\n", 2.5)
	f.Add("d;c;y [V];u\n03/04/2025;23:59;1,5;on\n04/04/2025;00:00;1,234;off\n04/04/2025;00:01;2;on\n", 60.0)
	f.Add("run.episode,run.step,x,u,run.reward,run.terminated\n1,0,1,2,3,1\n1,1,2,3,,\n2,0", 0.0)
	f.Add("3/4/2025;3:9;on\n4/4/20;0:0;;off", 4.0)
	f.Add("time,tag,value,quality\n0,x,1,192\n0,u,5,192\n1,x,2,0\n2,x,3,192\n2.5,u,6,192\n3,x,1,192\n4,x,2,192\n", 2.0)
	f.Add("t1,x,t2,u\n0,1,0,5\n1,2,2,6\n2,3,9,7\n3,5,,\n", 1.0)
	f.Add("t,x,y,u\n0,1,,\n0.1,,,5\n1,2,,\n1.7,,3,\n2,4,,\n2.2,,,6\n3,1,,\n7,,2,\n", 0.5)
	f.Add("2031,76,2300,1,5\n2031,76,2330,2,6\n2031,76,2400,3,5\n2031,77,30,1,7\n", 0.0)
	f.Add("4 1e28 1\n3 -1e28 2\n2 0 1\n1 5 2\n", 1.5)
	f.Fuzz(func(t *testing.T, data string, step float64) {
		path := save(t, data)
		p, l, err := draftAndRead(t, path)
		if err == nil && step > 0 && step < 1e9 {
			p.Step = step
			l, err = Read(p, []string{path}, Options{Anchor: 1})
		}
		if err != nil {
			if !bad.IsInput(err) {
				t.Fatalf("not marked as bad input: %v", err)
			}
			return
		}
		for e, episode := range l.Data.Episodes {
			n := l.Data.Steps(e)
			if n < 1 || len(episode.Input) != n*l.Data.Inputs || len(l.Origins[e].Row) != n+1 ||
				slices.ContainsFunc(slices.Concat(episode.State, episode.Input), func(v float64) bool { return v-v != 0 }) {
				t.Fatalf("episode %d: %v", e, episode)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	p := &problem.Problem{Actions: []problem.Action{{Name: "u"}}}
	header := "time,u"
	for i := range 8 {
		p.States = append(p.States, problem.State{Name: fmt.Sprint("x", i)})
		header += fmt.Sprint(",x", i)
	}
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			data, rng := []byte(header), rand.New(rand.NewPCG(1, 2))
			for r := range rows {
				data = fmt.Appendf(data, "\n%.1f", float64(r)/10)
				for range 9 {
					data = fmt.Appendf(data, ",%.6f", 30*rng.NormFloat64())
				}
			}
			path := save(b, string(data))
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(p, []string{path}, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
