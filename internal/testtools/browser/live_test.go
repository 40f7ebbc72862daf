package browser

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

func TestLivePage(t *testing.T) {
	b, dir, s := newBrowser(t), t.TempDir(), newServed()
	const unit = `<b id=markup>"&`
	args := append([]string{"--set", "state.T.unit='" + unit + "'", "--set", "action.Q.fallback=0", "--set", "state.T.range=[0, 150]"}, quick...)
	s.start(t, dir, "127.0.0.1:0", args...)
	b.origin = s.page
	b.do(t, chromedp.Navigate(s.page))
	b.awaitText(t, "#status", "Waiting for the plant")

	s.learn(t)
	for range 30 {
		s.step(t)
	}
	time.Sleep(500 * time.Millisecond) // so that the next plan is drawn
	s.step(t)
	b.await(t, fmt.Sprint("group?.spec.origin === ", s.seq))
	b.awaitText(t, "#status", "The planner is in control")
	for _, want := range []string{unit, "90% band", "members", "planned", "target", "limit", "novelty"} {
		b.awaitText(t, "#timeline", want)
	}
	b.awaitText(t, "#events", "came into use")
	b.awaitText(t, "#scores", "RMS error")
	rows := readRows(t, dir)
	for row := s.seq - 20; row <= s.seq; row++ {
		inPage[any](t, b, fmt.Sprintf("group.point(%d), 0", row))
		b.wantReadout(t, "T ", "measured", rows.value(row, "T"))
		if row < s.seq {
			b.wantReadout(t, "action Q", "applied", rows.value(row, "Q"))
		}
	}
	b.wantReadout(t, "action Q", "planned", s.power)
	b.checkLayouts(t, "the live page")

	s.send(t, -9999)
	s.send(t, -9999)
	b.awaitText(t, "#status", "-9999")
	b.awaitText(t, "#status", "Stale: no reading")
	if faults := b.takeFaults(); faults != nil || inPage[bool](t, b, `!!document.getElementById("markup")`) {
		t.Errorf("in the browser: markup, or %q", faults)
	}

	if err := s.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	b.awaitText(t, "#status", "Stale: wary does not answer")
	address, _ := url.Parse(s.page)
	s.start(t, dir, address.Host, args...)
	s.step(t)
	b.await(t, fmt.Sprint("group.spec.origin === ", s.seq))
	inPage[any](t, b, fmt.Sprintf("group.point(%d), 0", s.seq-10))
	b.wantReadout(t, "T ", "measured", rows.value(s.seq-10, "T"))
	if events := inPage[string](t, b, `document.getElementById("events").innerText`); !strings.Contains(events, "-9999") {
		t.Errorf("the fault from before the restart is not among the events:\n%s", events)
	}
}
