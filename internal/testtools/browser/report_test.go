package browser

import (
	"bytes"
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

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
	text, err := os.ReadFile(filepath.Join(dir, "run/transitions.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var angles []float64 // at step 9 of each episode
	for _, row := range rows {
		if angle, err := strconv.ParseFloat(row[slices.Index(rows[0], "theta")], 64); err == nil && row[slices.Index(rows[0], "run.step")] == "9" {
			angles = append(angles, angle)
		}
	}
	for i, want := range []float64{angles[0], angles[len(angles)-1]} {
		if got := drawn[i] * math.Pi / 180; math.Abs(math.Remainder(got-want, 2*math.Pi)) > 0.001 {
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
