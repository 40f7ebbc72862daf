package problem

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
)

const vehicle = `reward = "next.s - s - drag*u^2"
done = "next.s >= length(path.x, path.y)"
terminal = "s"
state = [{name = "x"}, {name = "y"}]
action = [{name = "u", range = [0, 1], fallback = "top"}]
constraint = [{name = "clear", formula = "next.clear"}]
learn.base = {u = "interp(s, limit.s, limit.u)"}
[define]
s = "progress(x, y, path.x, path.y)"
clear = "clearance(x, y, rocks.x, rocks.y) >= 1"
"θ" = 2
top = "2*drag"
[[parameter]]
name = "drag"
value = 0.25
[[table]]
name = "path"
file = "path.csv"
[[table]]
name = "limit"
columns = ["s", "u"]
rows = [[0, 1], [10, 0.5]]
[[table]]
name = "rocks"
columns = ["x", "y"]
rows = []
`

const pathFile = "label;x (m);y (m)\nstart;0;0\nbend;3;4\nend;3;9,5\n"

func loadVehicle(t *testing.T, text, path string, set ...string) (*Problem, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{"v.toml": text, "path.csv": path} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	defer os.RemoveAll(dir)
	return Load(filepath.Join(dir, "v.toml"), set...)
}

func TestAProblemOutlivesTheFilesOfItsTables(t *testing.T) {
	p, err := loadVehicle(t, vehicle, pathFile, "parameter.drag.value=0.5", "define.extra=θ*s")
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, parse(t, string(p.TOML())), p)
	q := complete(t, p)
	checkEqual(t, parse(t, string(q.TOML())), q)
	p.Define["s"], p.Tables[0].Rows[1][0], *p.Parameters[0].Value = "0", 99, 99 // q is a deep copy.

	f, err := formula.Compile("extra + drag", q.Layout().PolicyScope())
	if err != nil || f.Eval([]float64{4, 6}) != 14.5 {
		t.Errorf("got %v, %v", f.Eval([]float64{4, 6}), err)
	}
}

func TestMistakesInPartsAndTablesArePlaced(t *testing.T) {
	long := "x,y\n" + strings.Repeat("1,2\n", MaxTableNumbers/2)
	for _, c := range []struct{ old, new, path, want string }{
		{`"2*drag"`, `"2*top"`, pathFile, `v.toml:12: define.top: at character 3 of "2*top": top is defined by itself: top -> top`},
		{`"θ" = 2`, "a = \"b\"\nb = \"1 + z\"", pathFile, `v.toml:12: define.b: at character 5 of "1 + z": unknown name "z"`},
		{`"θ" = 2`, `x = 2`, pathFile, `v.toml:11: define.x: "x" is also the name of an earlier state`},
		{`"θ" = 2`, `pi = 3`, pathFile, `define.pi: "pi" is reserved`},
		{`"θ" = 2`, `done_reward = 3`, pathFile, `v.toml:11: define.done_reward: this key belongs at the top`},
		{`"θ" = 2`, `a = [1]`, pathFile, `v.toml:11: define.a: expected a finite number or a formula`},
		{`"2*drag"`, `"u"`, pathFile, `v.toml:5: action.u.fallback: in define.top: at character 1 of "u": this formula is used before u is chosen`},
		{`"2*drag"`, `"8*drag"`, pathFile, `action.u.fallback: 2 is outside the range [0, 1]`},
		{"value = 0.25\n", "", pathFile, `v.toml:13: parameter.drag.value: every parameter needs`},
		{`[10, 0.5]`, `[10]`, pathFile, `v.toml:22: table.limit.rows: row 2 has 1 numbers, for 2 columns (s, u)`},
		{`[10, 0.5]`, `[0, 0.5]`, pathFile, `v.toml:7: learn.base.u: at character 1 of "interp(s, limit.s, limit.u)": limit.s must rise or fall`},
		{`["s", "u"]`, `["s", "s"]`, pathFile, `v.toml:21: table.limit.columns: two columns are named "s"`},
		{`file = "path.csv"`, ``, pathFile, `v.toml:16: table.path: a table needs a line such as file`},
		{`file = "path.csv"`, "file = \"path.csv\"\nrows = [[1]]", pathFile, `a table has a file or rows`},
		{`path.csv`, `gone.csv`, pathFile, `v.toml:18: table.path.file: `},
		{`path.csv`, `.`, pathFile, `is not a regular file`},
		{`limit.s, limit.u`, `path.x, path.y`, pathFile, `but line 4 of `},
		{``, ``, "x,y\n0,0\n1,oops\n2,2\n", `path.csv, line 3, column 2 ("y"): "oops" is not a number; correct it`},
		{``, ``, "x,y\n0,0\n1,\n2,2\n", `path.csv, line 3: column 2 ("y") has no number`},
		{``, ``, "0,0\n1,1\n", `no column of numbers named "x"; choose from c1, c2`},
		{``, ``, long + "1,2\n", `line 50002: the file has more than the limit of 100000 cells`},
		{``, ``, long, `table.limit.rows: the tables hold 100004 numbers, and the limit is 100000`},
	} {
		_, err := loadVehicle(t, strings.Replace(vehicle, c.old, c.new, 1), c.path)
		if !bad.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v\nwant %s", c.new, err, c.want)
		}
	}
}

func TestColumnsChooseOrName(t *testing.T) {
	for columns, path := range map[string]string{`["x", "y"]`: "1 2\n3 4\n", `[2, "y (m)"]`: "z,x,y (m)\n,1,2\n7,3,4\n"} {
		p, err := loadVehicle(t, vehicle, path, "table.path.columns="+columns)
		if err != nil {
			t.Fatal(err)
		}
		checkEqual(t, &Problem{Tables: p.Tables[:1]}, &Problem{Tables: []Table{{Name: "path", Columns: []string{"x", "y"}, Rows: [][]float64{{1, 2}, {3, 4}}}}})
	}
}

func TestOutlineTellsLongTablesApart(t *testing.T) {
	outline := func(last string) string {
		p, err := loadVehicle(t, vehicle, "x,y\n"+strings.Repeat("1,2\n", 99)+last)
		if err != nil {
			t.Fatal(err)
		}
		p.Plant.Dir = ""
		return p.Outline()
	}
	if a := outline("1,2\n"); a == outline("1,3\n") || !strings.Contains(a, "rows = (100, with checksum ") || !strings.Contains(a, "rows = [[0, 1], [10, 0.5]]") {
		t.Errorf("the outline is\n%s", a)
	}
}

func TestVariablesMayBeNamedLikeNewWords(t *testing.T) {
	words := strings.Fields("define parameter table interp along length distance progress cross_track direction clearance")
	p := &Problem{Reward: strings.Join(words, " + next."), Actions: []Action{{Name: "u", From: "distance + path.x"}}}
	vars := make([]float64, 2*len(words)+2)
	for i, word := range words {
		p.States, vars[i], vars[len(words)+1+i] = append(p.States, State{Name: word}), 100, 1
	}
	f, err := formula.Compile(p.Reward, complete(t, parse(t, string(p.TOML()))).Layout().RewardScope())
	if err != nil || f.Eval(vars) != 110 {
		t.Errorf("got %v, %v", f.Eval(vars), err)
	}
}
