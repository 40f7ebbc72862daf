package main

import (
	"bufio"
	"context"
	"encoding/json"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	js "github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/testenv"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

// pageSays fails the test unless a page holds each text.
func pageSays(t *testing.T, path string, texts ...string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if !strings.Contains(string(page), text) {
			t.Errorf("%s lacks %q", path, text)
		}
	}
}

func TestReportCommand(t *testing.T) {
	dir := t.TempDir()
	_, stderr := execute(t, dir, 0, append([]string{"run", "heater", "--episodes", "1", "--out", "run"}, quick...)...)
	if path := filepath.Join("run", "report.html"); !strings.Contains(stderr, path) {
		t.Errorf("%s was not printed: %s", path, stderr)
	}
	pageSays(t, filepath.Join(dir, "run/report.html"), "Learning curve", "T (degC)", "What the members imagine", "Predicted against real", "time per decision (ms)")

	execute(t, dir, 0, "report", "run/model.safetensors")
	pageSays(t, filepath.Join(dir, "run/model.html"), "No log was given")
	if stdout, _ := execute(t, dir, 0, "report", "run/model.safetensors", "run/transitions.csv", "--rows", "50:", "--out", "m.html"); stdout != "m.html\n" {
		t.Errorf("printed %q", stdout)
	}
	pageSays(t, filepath.Join(dir, "m.html"), "judged on transitions.csv", "90% band", "Error by horizon", "Calibration", "aleatoric", "per unit of Q")

	execute(t, dir, 0, "simulate", "heater", "--model", "run/model.safetensors", "--steps", "30", "--out", "rehearsal")
	pageSays(t, filepath.Join(dir, "rehearsal/report.html"), "Every row is simulated", "<dt>simulated steps</dt>")
	if _, stderr := execute(t, dir, 2, "run", "heater", "--out", "rehearsal", "--resume"); !strings.Contains(stderr, "holds a rehearsal") {
		t.Errorf("resuming a rehearsal gave %q", stderr)
	}
	if err := os.Truncate(filepath.Join(dir, "rehearsal/episodes.jsonl"), 0); err != nil { // as after Ctrl-C
		t.Fatal(err)
	}
	execute(t, dir, 0, "report", "rehearsal")
	pageSays(t, filepath.Join(dir, "rehearsal/report.html"), "has not finished", "Every row is simulated")

	execute(t, dir, 0, append([]string{"run", "pendulum", "--true-model", "--episodes", "1", "--out", "true"}, quick...)...)
	pageSays(t, filepath.Join(dir, "true/report.html"), "on the true equations")

	for want, args := range map[string][]string{
		"want the folder of a run": {"absent"},
		"run.json":                 {"."},
		"logs go with a model":     {"run", "run/transitions.csv"},
		"how to read logs":         {"run", "--rows", "1:"},
		"not an HTML file":         {"run", "--out", "run/transitions.csv"},
		"there is no folder":       {"run", "--out", "absent/page.html"},
	} {
		if _, stderr := execute(t, dir, 2, append([]string{"report"}, args...)...); !strings.Contains(stderr, want) {
			t.Errorf("report %v: %q lacks %q", args, stderr, want)
		}
	}
}

func TestReportAfterInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	dir := t.TempDir()
	c := command(t, dir, append([]string{"run", "pendulum", "--episodes", "100000", "--json", "--out", "run"}, quick...)...)
	stdout, _ := c.StdoutPipe()
	if err := c.Start(); err != nil {
		t.Fatal(err)
	}
	bufio.NewScanner(stdout).Scan()
	execute(t, dir, 0, "report", "run", "--out", "meanwhile.html")
	c.Process.Signal(os.Interrupt)
	if err := c.Wait(); err != nil {
		t.Fatal(err)
	}
	pageSays(t, filepath.Join(dir, "meanwhile.html"), "Learning curve")
	pageSays(t, filepath.Join(dir, "run/report.html"), "Learning curve")
}

func TestReportAfterPlantFails(t *testing.T) {
	dir := t.TempDir()
	const problem = `reward = "-x^2"
state = [{name = "x"}]
action = [{name = "u", range = [0, 1]}]
learn.base = "random"
plant.command = ["sh", "-c", '''for x in 1 2 3 4; do read line; echo "{\"state\": {\"x\": $x}}"; done; exit 3''']`
	testenv.Program(t, "sh")
	if err := os.WriteFile(filepath.Join(dir, "p.toml"), []byte(problem), 0o644); err != nil {
		t.Fatal(err)
	}
	execute(t, dir, 1, "run", "p.toml", "--out", "run")
	pageSays(t, filepath.Join(dir, "run/report.html"), "The planner has not acted.", "<dt>real steps</dt><dd>3</dd>")
}

func TestTensorBoardReadsAResumedRun(t *testing.T) {
	python, dir := testenv.Python(t, "tensorboard"), t.TempDir()
	for _, episodes := range []string{"1", "3"} {
		execute(t, dir, 0, append([]string{"run", "pendulum", "--resume", "--episodes", episodes, "--out", "."}, quick...)...)
	}
	out, err := exec.Command(python, "-c", `
import json, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
run = EventAccumulator(sys.argv[1]).Reload()
print(json.dumps({tag: [[e.step, e.value] for e in run.Scalars(tag)] for tag in run.Tags()["scalars"]}))
`, filepath.Join(dir, "tensorboard")).Output()
	var got map[string][][2]float32
	if err != nil || json.Unmarshal(out, &got) != nil {
		t.Fatal(err, string(out))
	}
	episodes, err := rundir.Episodes[wary.Episode](dir)
	if err != nil || len(episodes) != 4 {
		t.Fatal(err, episodes)
	}
	want := map[string][][2]float32{}
	for _, e := range episodes {
		add := func(tag string, v float64) {
			want[tag] = append(want[tag], [2]float32{float32(e.TotalSteps), float32(v)})
		}
		if add("return/"+string(e.Policy), e.Return); e.Policy == wary.Planner {
			add("planner/optimism", *e.Optimism)
		}
	}
	for tag := range want {
		if !slices.Equal(got[tag], want[tag]) {
			t.Errorf("%s is %v, want %v", tag, got[tag], want[tag])
		}
	}
}

// A browser is a tab of Chromium that notes each console message and each
// request for anything but the page.
type browser struct {
	ctx    context.Context
	mu     sync.Mutex
	faults []any
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{ctx: ctx}
	err := chromedp.Listen(ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Type != network.ResourceTypeDocument || !strings.HasPrefix(e.Request.URL, "file:") {
				b.faults = append(b.faults, "request for "+e.Request.URL)
			}
		case *log.EventEntryAdded:
			b.faults = append(b.faults, e.Entry.Text)
		case *js.EventExceptionThrown:
			b.faults = append(b.faults, e.ExceptionDetails.Exception.Description)
		case *js.EventConsoleAPICalled:
			b.faults = append(b.faults, "console."+string(e.Type))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *browser) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func (b *browser) open(t *testing.T, path string) {
	t.Helper()
	b.do(t, chromedp.Navigate((&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()))
}

func (b *browser) takeFaults() (faults []any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

func inPage[T any](t *testing.T, b *browser, script string) T {
	t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// collisions lists the tick labels that overlap another or leave the screen.
const collisions = `[...document.querySelectorAll(".plot")].flatMap((plot) => {
	const ticks = [...plot.querySelectorAll("text")].map((t) => [t.textContent, t.getBoundingClientRect()]);
	return ticks.filter(([, a]) => a.left < 0 || a.right > innerWidth ||
		ticks.some(([, b]) => a !== b && a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom)).map(([text]) => text);
}).concat(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [])`

func TestReportInChromium(t *testing.T) {
	b, dir := newBrowser(t), t.TempDir()
	const unit = `<b id=markup>"&`
	execute(t, dir, 0, append([]string{"run", "swingup", "--episodes", "2", "--out", "run", "--set", "state.x.unit='" + unit + "'"}, quick...)...)
	execute(t, dir, 0, "report", "run/model.safetensors")
	execute(t, dir, 0, append([]string{"sweep", "pendulum", "--seeds", "0:2", "--vary", "planner.kind=icem,cem", "--episodes", "2", "--out", "sweep"}, quick...)...)
	execute(t, dir, 0, "report", "sweep")

	b.do(t, chromedp.EmulateViewport(360, 740))
	for _, page := range [][2]string{{"sweep/report.html", "planner.kind=cem"}, {"run/model.html", unit}, {"run/report.html", unit}} {
		b.open(t, filepath.Join(dir, page[0]))
		if !strings.Contains(inPage[string](t, b, "document.body.innerText"), page[1]) || inPage[bool](t, b, `!!document.getElementById("markup")`) {
			t.Errorf("%s does not show %s as text", page[0], page[1])
		}
		if found := inPage[[]string](t, b, collisions); len(found) > 0 {
			t.Errorf("%s on a phone: %q", page[0], found)
		}
	}

	b.do(t, chromedp.Focus(chromedp.CSS("#scrubber")), chromedp.KeyEvent(kb.Home+strings.Repeat(kb.ArrowRight, 9)))
	drawn := inPage[[]float64](t, b, `[...document.querySelectorAll(".pole")].map((pole) => pole.transform.baseVal[0].angle)`)
	_, p, err := rundir.Inspect(filepath.Join(dir, "run"))
	if err != nil {
		t.Fatal(err)
	}
	var angles []float64 // at step 9 of each episode
	for row, err := range rundir.Rows(filepath.Join(dir, "run"), p) {
		if err == nil && row.Step == 9 {
			angles = append(angles, row.State[2])
		}
	}
	for i, want := range []float64{angles[0], angles[len(angles)-1]} {
		if got := drawn[i] * math.Pi / 180; math.Abs(ensemble.Wrap(got-want)) > 0.001 {
			t.Errorf("pole %d is drawn at %.3f rad, want %.3f", i, got, want)
		}
	}
	b.do(t, chromedp.Click(chromedp.CSS("#play")))
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool](`document.getElementById("scrubber").value > 10`)); err != nil {
		t.Error("playing does not move the scrubber:", err)
	}
	if faults := b.takeFaults(); faults != nil {
		t.Errorf("in the browser: %q", faults)
	}

	// The watch itself must work: this page asks for a file and throws.
	broken := filepath.Join(dir, "broken.html")
	if err := os.WriteFile(broken, []byte(`<!doctype html><script src="absent.js"></script><script>absent()</script>`), 0o644); err != nil {
		t.Fatal(err)
	}
	b.open(t, broken)
	if faults := b.takeFaults(); len(faults) != 3 {
		t.Errorf("want a request, its failure and an exception; noticed %q", faults)
	}
}
