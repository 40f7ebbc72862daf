package logs

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

func actionWith(a problem.Action) edit {
	a.Name = "u"
	return func(p *problem.Problem, _ *Options) { p.Actions[0] = a }
}

func TestOwnTimes(t *testing.T) {
	const long = "time,tag,value|0,x,1|1,x,2|2,x,3|3,x,4|4,x,5|"
	const xs = "1 [0 1 2 3 4][1 2 3 4 5]"
	for _, c := range []struct {
		name, data string
		change     edit
		want, says string
	}{
		{"on change", long + "-9,u,5|2,u,7", nil, xs + "[5 5 7 7]", "held u"},
		{"between rows", long + "0,u,0|1.5,u,10", nil, xs + "[0 5 10 10]", ""},
		{"faster", long + "0,u,0|.5,u,2|1,u,4|1.5,u,6|2,u,0|2.5,u,0|3,u,1|3.5,u,1", nil, xs + "[1 5 0 1]", ""},
		{"no value yet", long + "2,u,7", nil, "1 [2 3 4][3 4 5][7 7]", "no value for u"},
		{"max_age", long + "0,u,5", actionWith(problem.Action{MaxAge: 1}), "1 [0 1 2][1 2 3][5 5]", ""},
		{"no fill", long + "0,u,5|3,u,6", actionWith(problem.Action{Fill: "none"}), "1 [0 1][1 2][5] [3 4][4 5][6]", ""},
		{"a lost reading", long + "0,u,5|1,u,5|3,u,5|4,u,5", nil, "1 [0 1 2][1 2 3][5 5] [3 4][4 5][5]", `fill = "hold"`},
		{"a bad value ends a hold", long + "0,u,5|1,u,NaN|3,u,6", nil, "1 [0 1][1 2][5] [3 4][4 5][6]", ""},
		{"from", long + "0,a,2|0,b,3|2,b,0", actionWith(problem.Action{From: "a*b"}), xs + "[6 6 0 0]", ""},
		{"other tags hold anything", long + "0,u,5|0,note,started", nil, xs + "[5 5 5 5]", ""},
		{"any headings", "when,what,how much|08:00:00,x,1|08:00:00,u,5|08:00:01,x,2", nil, "1 [0 1][1 2][5]", ""},
		{"a constant start", "_start,_time,_field,_value|2025-01-01T00:00:00Z,2025-01-02T00:00:00Z,x,1|2025-01-01T00:00:00Z,2025-01-02T00:00:01Z,x,2|2025-01-01T00:00:00Z,2025-01-02T00:00:00Z,u,5", nil, "1 [0 1][1 2][5]", "_time"},
		{"two tag columns", "time,room,tag,value|0,a,x,1|0,b,x,9|0,a,u,5|1,a,x,2", func(p *problem.Problem, _ *Options) {
			p.Log.Tag, p.States[0].Column, p.Actions[0].Column = []string{"room", "tag"}, "a/x", "a/u"
		}, "1 [0 1][1 2][5]", ""},
		{"episodes", "run,time,tag,value|a,0,x,1|a,1,x,2|b,0,x,3|b,1,x,4|a,0,u,5|b,0,u,6", func(p *problem.Problem, _ *Options) { p.Log.Episode = "run" }, "1 [0 1][1 2][5] [2 3][3 4][6]", ""},
		{"a state that holds", "time,tag,value|0,x,1|0,u,5|3,x,2|3,u,6", func(p *problem.Problem, _ *Options) { p.Step, p.States[0].Fill = 1, "hold" }, "1 [0 1 2 3][1 1 1 2][5 5 5]", ""},
		{"wide, on change", "x,u|1,5|2,|3,|4,6|5,", nil, "0 [0 1 2 3 4][1 2 3 4 5][5 5 5 6]", "held u"},
		{"wide, another episode", "t,x,u|0,1,5|1,2,|2,3,|0,4,|1,5,6|2,6,", nil, "1 [0 1 2][1 2 3][5 5] [4 5][5 6][6]", ""},
		{"the same moment in two zones", "utc,x,local,u|2025-01-01 08:00,1,2025-01-01 09:00,5|2025-01-01 08:01,2,2025-01-01 09:01,6", nil, "60 [0 1][1 2][5]", ""},
		{"values before their times", "x,time,u,time|1,0,5,0|2,1,7,2|3,2,,|4,3,,", nil, "1 [0 1 2 3][1 2 3 4][5 5 7]", ""},
		{"clocks by name", "x time,u time,x,u|0,0,1,5|1,2,2,7|2,,3,|3,,4,", func(p *problem.Problem, _ *Options) { p.Log.Time = "x time" }, "1 [0 1 2 3][1 2 3 4][5 5 7]", ""},
		{"a tag in two spellings", long + "0,u,5|2,U,6", nil, xs + "[5 5 5 5]", `tag "u" and tag "U"`},
		{"shift", "t,x,u|0,1,0|1,2,5|2,3,6|9,4,7|10,5,8", actionWith(problem.Action{Shift: 1}), "1 [0 1 2][1 2 3][5 6] [3 4][4 5][8]", ""},
		{"flags", "x,x.quality,u|1,192,5|2,216,6|9,0,7|4,192,8|5,192,9", nil, "0 [0 1][1 2][5] [3 4][4 5][8]", "set aside 1 value"},
		{"flags where 0 is good", "x,s,u|1,0,5|2,0,6|9,1,7|4,0,8|5,0,9", func(p *problem.Problem, _ *Options) { p.States[0].Quality = "s" }, "0 [0 1][1 2][5] [3 4][4 5][8]", `took "0", the commonest`},
		{"flags unheeded", "x,Quality,u|1,Good,5|2,Bad,6", func(p *problem.Problem, _ *Options) { p.States[0].Quality = "none" }, "0 [0 1][1 2][5]", ""},
		{"a measured quality", "x,quality,u|1,0.93,5|2,0.95,6", nil, "0 [0 1][1 2][5]", ""},
		{"a model's column is absent", "x,u|1,5|2,6", func(p *problem.Problem, o *Options) { p.Actions[0].Column, o.Fitted = "uEst", true }, "0 [0 1][1 2][5]", `no column "uEst"`},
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

func lines(n int, line func(i int) string) (text string) {
	for i := range n {
		text += "|" + line(i)
	}
	return text
}

func TestADeadbandIsToldFromLostReadings(t *testing.T) {
	for name, c := range map[string]struct{ band, lost, ramp float64 }{"deadband": {band: 0.1}, "lost": {lost: 0.3}, "lost on a ramp": {lost: 0.3, ramp: 5}} {
		random, data, x, last := rand.New(rand.NewPCG(5, 6)), "time,tag,value", 0.0, math.Inf(1)
		for r := range 600 {
			if x = 0.95*x + 0.05*float64(r/40%2); r%40 == 0 {
				data += fmt.Sprintf("|%d,u,%d", r, r/40%2)
			}
			if seen := x + c.ramp*float64(r) + 0.1*random.NormFloat64(); math.Abs(seen-last) > c.band && random.Float64() >= c.lost {
				data, last = data+fmt.Sprintf("|%d,x,%.3f", r, seen), seen
			}
		}
		l, err := read(t, data, nil)
		if err != nil {
			t.Fatal(err)
		}
		if warned := strings.Contains(strings.Join(l.Warnings, ""), "only when it changes"); warned != (c.band > 0) {
			t.Errorf("%s: the warnings are %q", name, l.Warnings)
		}
		text, err := Draft([]string{save(t, strings.ReplaceAll(data, "|", "\n"))}, problem.Log{}, Roles{States: []string{"x"}, Actions: []string{"u"}})
		if err != nil || strings.Contains(text, "name = \"x\"\nfill = \"hold\"") != (c.band > 0) {
			t.Errorf("%s: got %v, and the draft\n%s", name, err, text)
		}
	}
}

func TestSeriesThatOverlapAreRefused(t *testing.T) {
	rooms := "time,room,tag,value|0,a,u,1" + lines(40, func(i int) string { return fmt.Sprintf("%d,%c,x,%d", i/2, 'a'+i%2, i) })
	runs := "time,tag,value|0,u,1" + lines(40, func(i int) string { return fmt.Sprintf("%g,x,%d", float64(i%20)+0.1*float64(i/20), i) })
	for data, want := range map[string]string{rooms: `log.tag = ["room", "tag"]`, runs: "log.episode", "time,tag,value|0,x,1|1,x,2|0,uu,1": `no tag "u"`} {
		if _, err := read(t, data, nil); !bad.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAForecastIsBlindToLaterStates(t *testing.T) {
	for _, later := range []string{"", "|3,x,4|4,x,5|5,x,6", "|2.7,x,99|5,x,NaN"} {
		l, err := read(t, "time,tag,value|0,u,5|4,u,7|5,u,8|0,x,1|1,x,2|2,x,3"+later, func(p *problem.Problem, o *Options) { p.Step, o.Anchor, o.Blind = 1, 3, true })
		if err != nil {
			t.Fatal(err)
		}
		if got, want := show(l), "1 [0 1 2 3 4 5][1 2 3 NaN NaN NaN][5 5 5 5 7]"; got != want {
			t.Errorf("%q: got %s, want %s", later, got, want)
		}
	}
}

func TestFilesOfOnePeriod(t *testing.T) {
	p := &problem.Problem{States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "u"}}}
	for files, want := range map[string]string{
		"x.csv:time,value|0,1|1,2|2,3 u.csv:time,value|0,5|1,6|2,6": "1 [0 1 2][1 2 3][5 6]",
		"a:t,x|0,1|1,2 b:t,u|0,5 c:t,x|2,3|3,4":                     "1 [0 1 2 3][1 2 3 4][5 5 5]",
		"a:t,x,u|0,1,5|1,2,6 b:t,x,uu|100,1,5|101,2,6":              `did you mean "uu"`,
		"a:t,x|0,1|1,2 b:u,v|5,0|6,0":                               "it has no times",
		"a:t,x,u|0,1,5|1,2,6 b:t,x,u|0,3,7|1,4,8":                   "1 [0 1][1 2][5] [0 1][3 4][7]",
	} {
		var paths []string
		for file := range strings.FieldsSeq(files) {
			name, data, _ := strings.Cut(file, ":")
			paths = append(paths, filepath.Join(t.TempDir(), name))
			os.WriteFile(paths[len(paths)-1], []byte(strings.ReplaceAll(data, "|", "\n")+"\n"), 0o600)
		}
		l, err := Read(p, paths, Options{})
		got := fmt.Sprint(err)
		if err == nil {
			got = show(l)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", files, got, want)
		}
	}
}

func TestNoticesAnActionInTheRowOfItsEffect(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	steps := func(_, _, u float64) float64 { return u + weight(random.IntN(5) == 0)*(random.Float64()-u) }
	for name, c := range map[string]struct {
		policy func(x, last, u float64) float64
		late   int
	}{
		"steps":         {steps, 0},
		"P":             {func(x, _, _ float64) float64 { return 1 - 2*x }, 0},
		"PI":            {func(x, last, u float64) float64 { return u - 2*(x-last) + 0.3*(1-x) }, 0},
		"thermostat":    {func(x, _, _ float64) float64 { return weight(x < 0.5) }, 0},
		"steps, late":   {steps, 1},
		"steps, 2 late": {steps, 2},
	} {
		xs, us := []float64{0, 0}, []float64{0, 0}
		for t := 1; t < 300; t++ {
			us[t] = c.policy(xs[t], xs[t-1], us[t-1])
			xs, us = append(xs, xs[t]+0.2*(us[t]-xs[t])+0.003*random.NormFloat64()), append(us, 0)
		}
		l, err := read(t, "x,u"+lines(290, func(r int) string { return fmt.Sprint(xs[r+2], ",", us[r+2-c.late]) }), nil)
		if err != nil {
			t.Fatal(err)
		}
		said := strings.Join(l.Warnings, "\n")
		if strings.Contains(said, "shift") != (c.late > 0) || c.late > 0 && !strings.HasSuffix(said, fmt.Sprint("shift = ", c.late)) {
			t.Errorf("%s: got %q", name, said)
		}
	}
}

func TestDraftJudgesByMovement(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	columns := map[string][]float64{}
	x, u, w, y := 20.0, 0.0, 0.0, 0.0
	for r := range 300 {
		if r%12 == 0 {
			u = float64(random.IntN(100))
		}
		w = 100 * random.Float64()
		marked := x
		if r/5 == 20 {
			marked = -9999
		}
		for name, v := range map[string]float64{
			"t": float64(r), "x": x, "u": u, "w": w, "y": y, "marked": marked, "count": float64(r % 256), "uptime": 7 + 0.5*float64(r),
			"flag": weight(r/9 == 4), "far": float64(900 + r/100), "near": 20 + u/2,
		} {
			columns[name] = append(columns[name], math.Round(100*v)/100)
		}
		x, y = x+0.3*(20+u/2-x)+0.05*random.NormFloat64(), y+0.2*(w-y)
	}
	for _, c := range []struct {
		header, holds string
		known         Roles
		want, says    string
	}{
		{"t,n,CO2,vent,ms,alarm", "t count x u uptime flag", Roles{}, "[CO2] [vent] []", ""},
		{"t,pH,acid", "t x u", Roles{}, "[pH] [acid] []", ""},
		{"t,supply temp,room temp", "t u x", Roles{}, "[room_temp] [supply_temp] []", ""},
		{"t,a,b", "t y w", Roles{}, "[a] [b] []", ""},
		{"t,a,b,c", "t x far u", Roles{}, "[a] [c] [b]", "cannot tell the role of b, c"},
		{"t,temp,heater", "t marked u", Roles{}, "[temp] [heater] []", `missing = ["-9999"]`},
		{"t,level,temp,heater,sp", "t y x u near", Roles{}, "[level temp] [heater] []", `"-(next.temp - sp)^2`},
		{"t,temp,heater,speed setpoint", "t x u far", Roles{}, "[temp] [heater] []", `"-(next.temp - target)^2`},
		{"t,A.PV,B.PV,B.OP,B.SP", "t y x u far", Roles{}, "[A_PV B_PV] [B_OP] []", `"-(next.B_PV - B_SP)^2`},
		{"t,A.PV,B.PV,B.OP", "t y x u", Roles{}, "[A_PV B_PV] [B_OP] []", "cannot tell the role of A_PV from"},
		{"t,a,b,c,d", "t x u y w", Roles{States: []string{"c"}, Actions: []string{"D"}}, "[c] [d] []", ""},
	} {
		data := c.header + lines(300, func(r int) string {
			var cells []string
			for name := range strings.FieldsSeq(c.holds) {
				cells = append(cells, fmt.Sprint(columns[name][r]))
			}
			return strings.Join(cells, ",")
		})
		text, err := Draft([]string{save(t, strings.ReplaceAll(data, "|", "\n"))}, problem.Log{}, c.known)
		if err != nil {
			t.Fatal(err)
		}
		p, err := problem.Parse("draft.toml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(p.StateNames(), p.ActionNames(), p.DisturbanceNames()); got != c.want || !strings.Contains(text, c.says) || strings.Contains(text, "-9999 to") {
			t.Errorf("%s: want %s and %q in\n%s", c.header, c.want, c.says, text)
		}
	}
}
