//go:build unix

package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/testenv"
)

// manual returns the text of a page, by its path from the project's root.
func manual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// blocks returns a page's fenced code in one language.
func blocks(t *testing.T, page, language string) (code []string) {
	for _, m := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(manual(t, page), -1) {
		code = append(code, m[1])
	}
	return code
}

// shown returns the arguments of each wary command on a page, as shell text.
func shown(t *testing.T, page string) (lines []string) {
	code := strings.ReplaceAll(strings.Join(blocks(t, page, "sh"), ""), "\\\n", "")
	for _, m := range regexp.MustCompile(`(?m)^(?:wary|go run \./cmd/wary) ([^#\n]*)`).FindAllStringSubmatch(code, -1) {
		lines = append(lines, m[1])
	}
	if len(lines) == 0 {
		t.Fatalf("%s shows no command", page)
	}
	return lines
}

// typed has a shell read the arguments.
func typed(t *testing.T, dir, line string) *exec.Cmd {
	c := command(t, dir)
	c.Path, c.Args = "/bin/sh", []string{"sh", "-c", `exec "$0" ` + line + ` "$@"`, c.Path}
	return c
}

// A sweep names the file that holds a run's warnings.
var sweepWarning = regexp.MustCompile(`warning: there are warnings from .*, as in (.*)`)

// follow runs a page's commands, and returns what each kind printed. Runs are
// cut short, and a sweep for Slurm stays on this machine.
func follow(t *testing.T, dir, page string) map[string]string {
	printed := map[string]string{}
	for _, line := range shown(t, page) {
		name, _, _ := strings.Cut(line, " ")
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "/shared/", "shared/"), "--slurm")
		c := typed(t, dir, line)
		switch name {
		case "sweep":
			c.Args = slices.Concat(c.Args, quick, []string{"--episodes=1", "--seeds=0:2"})
		case "run":
			c.Args = slices.Concat(c.Args, quick, []string{"--episodes=1"})
		}
		out, err := c.CombinedOutput()
		out = sweepWarning.ReplaceAllFunc(out, func(line []byte) []byte {
			kept, _ := os.ReadFile(filepath.Join(dir, string(sweepWarning.FindSubmatch(line)[1])))
			return regexp.MustCompile(`(?m)^.`).ReplaceAll(kept, []byte("warning: $0"))
		})
		const cutShort = "warning: planner.horizon = 8 is too short" // by quick, and not by the manual
		if err != nil || strings.Count(string(out), "warning") > strings.Count(string(out), cutShort) {
			t.Errorf("%s: wary %s: %v\n%s", page, line, err, out)
		}
		printed[name] += string(out)
	}
	return printed
}

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	dir := heaterExample(t)
	printed := follow(t, dir, "docs/tutorial.md")
	for _, file := range []string{"draft.toml", "forecast.csv"} {
		text, _ := os.ReadFile(filepath.Join(dir, file))
		printed[file] = string(text)
	}
	for name, want := range map[string]string{
		"draft.toml":   `\[\[disturbance\]\]\nname = "flow"`,
		"fit":          `with history ([2-9]|\d\d) \(chosen`, // dead time needs some
		"eval":         `Trust the model (at least )?([2-9]|\d\d)0 steps`,
		"forecast.csv": `^row,T,T_epistemic,T_aleatoric,T_low,T_high\n800,`,
		"simulate":     `T follows target with an RMS error of [0-5]\.`,
	} {
		if !regexp.MustCompile(want).MatchString(printed[name]) {
			t.Errorf("%s has no match for %s:\n%s", name, want, printed[name])
		}
	}
	for _, page := range []string{"README.md", "docs/install.md", "docs/troubleshooting.md", "docs/sweep.md", "docs/report.md", "docs/benchmarks.md"} {
		follow(t, dir, page)
	}

	s := startServer(t, typed(t, dir, shown(t, "docs/serve.md")[0]))
	defer s.Stop()
	curl := regexp.MustCompile(`curl -d '(.*)' http://[^/]*(\S*)`).FindStringSubmatch(manual(t, "docs/serve.md"))
	response, err := http.Post(s.URL+curl[2], "application/x-www-form-urlencoded", strings.NewReader(curl[1]))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); !strings.Contains(string(reply), `"planner"`) {
		t.Errorf("%s gives %s", curl[0], reply)
	}
}

func TestTheManualsPythonPlantsRun(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	testenv.Python(t, "gymnasium", "mujoco")
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	for name, language := range map[string]string{"tank.py": "python", "pendulum.toml": "toml"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(blocks(t, "docs/gymnasium.md", language)[0]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	follow(t, dir, "docs/plants.md")
	follow(t, dir, "docs/gymnasium.md")
	files, _ := filepath.Glob(filepath.Join(dir, "examples/gym/*.toml"))
	for _, file := range files {
		execute(t, dir, 0, slices.Concat([]string{"run", file, "--episodes=1"}, quick)...)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md", "../../ARCHITECTURE.md") {
		page = strings.TrimPrefix(page, "../../")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(manual(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(filepath.Join("../..", target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !slices.Contains(anchors(manual(t, target)), link[2]) {
				t.Errorf("%s: %s has no heading #%s", page, target, link[2])
			}
		}
	}
}

func anchors(text string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(strings.ToLower(text), -1) {
		names = append(names, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(heading[1], ""), " ", "-"))
	}
	return names
}
