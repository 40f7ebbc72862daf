package browser

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/heapprofiler"
	"github.com/chromedp/cdproto/memory"
	js "github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// BenchmarkFivePages times steps at a period of 20 ms, in turns with no page and
// with five, of which one never reads what it asked for.
func BenchmarkFivePages(b *testing.B) {
	s := newServed()
	s.start(b, b.TempDir(), "127.0.0.1:0", "--set", "learn.retrain_every=0")
	s.learn(b)
	first := newBrowser(b)
	first.do(b, chromedp.Navigate("about:blank"))
	tabs := []*browser{first}
	for range 3 {
		ctx, cancel := chromedp.NewContext(first.ctx)
		b.Cleanup(cancel)
		tabs = append(tabs, &browser{ctx: ctx})
	}
	address, _ := url.Parse(s.page)
	var times [2][]float64
	for turn := 0; b.Loop(); turn++ {
		for open, page := range []string{"about:blank", s.page} {
			for _, tab := range tabs {
				tab.do(b, chromedp.Navigate(page))
			}
			stalled, err := net.Dial("tcp", address.Host)
			if err != nil {
				b.Fatal(err)
			}
			fmt.Fprint(stalled, strings.Repeat("GET /view HTTP/1.1\r\nHost: localhost\r\n\r\n", open*1000))
			time.Sleep(time.Second)
			tick := time.NewTicker(20 * time.Millisecond)
			for range 400 {
				<-tick.C
				began := time.Now()
				s.step(b)
				times[open] = append(times[open], time.Since(began).Seconds()*1000)
			}
			tick.Stop()
			stalled.Close()
		}
	}
	for open, name := range []string{"alone", "watched"} {
		slices.Sort(times[open])
		b.ReportMetric(times[open][len(times[open])/2], "median-ms-"+name)
		b.ReportMetric(times[open][len(times[open])*99/100], "p99-ms-"+name)
	}
}

// BenchmarkOpenPage follows memory while a page stays open for 100,000 steps.
func BenchmarkOpenPage(b *testing.B) {
	for b.Loop() {
		s, tab := newServed(), newBrowser(b)
		s.start(b, b.TempDir(), "127.0.0.1:0", append(quick, "--set", "learn.retrain_every=0")...)
		tab.do(b, chromedp.Navigate(s.page))
		for s.seq < 100_000 {
			if s.step(b); s.seq%20_000 > 0 {
				continue
			}
			tab.await(b, fmt.Sprint("group.spec.origin === ", s.seq))
			call(b, tab, heapprofiler.CollectGarbage, cdp.Empty{})
			heap, dom := call(b, tab, js.GetHeapUsage, cdp.Empty{}), call(b, tab, memory.GetDOMCounters, cdp.Empty{})
			b.Logf("%d steps: the page has %.2f MB and %d nodes, and wary %.1f MB", s.seq, heap.UsedSize/1e6, dom.Nodes, resident(b, s.Process.Pid))
		}
	}
}

// resident returns a process's memory in MB, on Linux.
func resident(b *testing.B, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		b.Fatal(err)
	}
	kB, _ := strconv.ParseFloat(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	return kB / 1000
}
