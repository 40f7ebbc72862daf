package browser

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestReportInChromium(t *testing.T) {
	b, dir := newBrowser(t), t.TempDir()
	const unit = `<b id=markup>"&`
	execute(t, dir, 0, append([]string{"run", "swingup", "--episodes", "2", "--out", "run", "--set", "state.x.unit='" + unit + "'"}, quick...)...)
	execute(t, dir, 0, "report", "run/model.safetensors")
	execute(t, dir, 0, append([]string{"sweep", "pendulum", "--seeds", "0:2", "--vary", "planner.kind=icem,cem", "--episodes", "2", "--out", "sweep"}, quick...)...)
	execute(t, dir, 0, "report", "sweep")

	for _, page := range [][2]string{{"sweep/report.html", "planner.kind=cem"}, {"run/model.html", unit}, {"run/report.html", unit}} {
		for _, scriptless := range []bool{true, false} {
			call(t, b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: scriptless})
			b.open(t, filepath.Join(dir, page[0]))
			if !strings.Contains(inPage[string](t, b, "document.body.innerText"), page[1]) || inPage[bool](t, b, `!!document.getElementById("markup")`) {
				t.Errorf("%s does not show %s as text", page[0], page[1])
			}
			b.checkLayouts(t, page[0])
		}
	}

	b.do(t, chromedp.Focus(chromedp.CSS("#scrubber")), chromedp.KeyEvent(kb.Home+strings.Repeat(kb.ArrowRight, 9)))
	drawn := inPage[[]float64](t, b, `[...document.querySelectorAll(".pole")].map((pole) => pole.transform.baseVal[0].angle)`)
	var angles []float64 // at step 9 of each episode
	rows := readRows(t, dir)
	for row := range rows {
		if rows.value(row, "run.step") == 9 {
			angles = append(angles, rows.value(row, "theta"))
		}
	}
	for i, want := range []float64{angles[0], angles[len(angles)-1]} {
		if got := drawn[i] * math.Pi / 180; math.Abs(math.Remainder(got-want, 2*math.Pi)) > 0.001 {
			t.Errorf("pole %d is drawn at %.3f rad, want %.3f", i, got, want)
		}
	}
	const scene = `document.getElementById("scrubber").value + document.querySelector(".pole").getAttribute("transform")`
	b.open(t, filepath.Join(dir, "run/model.html"))
	inPage[any](t, b, "history.back(), 0")
	b.await(t, `document.getElementById("scrubber")`)
	if shown := inPage[string](t, b, scene); shown != inPage[string](t, b, `document.getElementById("scrubber").dispatchEvent(new Event("input")), `+scene) {
		t.Error("after Back, the slider and the picture disagree")
	}
	b.do(t, chromedp.Focus(chromedp.CSS("#scrubber")), chromedp.KeyEvent(kb.Home), chromedp.Click(chromedp.CSS("#play")))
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

func TestBreachCanBeReadOffThePage(t *testing.T) {
	b, dir := newBrowser(t), t.TempDir()
	const limit = 45 // which the random base policy passes
	execute(t, dir, 0, "run", "heater", "--seed", "4", "--episodes", "1", "--out", "run", "--set", fmt.Sprintf("state.T.limit=[-inf, %d]", limit))
	rows := readRows(t, dir)
	peak := 1
	for row := range rows {
		if rows.value(row, "T") > rows.value(peak, "T") {
			peak = row
		}
	}
	start := peak
	for rows.value(start-1, "T") > limit {
		start--
	}
	if start == peak {
		t.Fatalf("the run has no breach that grows: T is at most %v", rows.value(peak, "T"))
	}
	b.open(t, filepath.Join(dir, "run/report.html"))
	b.await(t, `document.querySelector(".verdict:not(.good)")`)
	for row, text := range map[int]string{start: "T passed its limit of 45", peak: "The breach of T peaked"} {
		link := fmt.Sprintf(`a[data-rows^="%d "]`, row)
		b.awaitText(t, "li:has("+link+")", text)
		b.do(t, chromedp.Click(chromedp.CSS(link)))
		b.awaitText(t, "#timeline .place", fmt.Sprint("step ", rows.value(row, "run.step")))
		b.wantReadout(t, "T ", "measured", rows.value(row, "T"))
		b.wantReadout(t, "action Q", "applied", rows.value(row, "Q"))
	}
}
