// Package browser tests wary's pages in Chromium. TestInChromium in cmd/wary runs it.
// To run it alone, set WARY_BINARY to the absolute path of a wary.
package browser

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	js "github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// execute runs wary in a folder, and fails the test unless it exits with the given status.
func execute(t *testing.T, dir string, status int, args ...string) {
	t.Helper()
	c := exec.CommandContext(t.Context(), os.Getenv("WARY_BINARY"), args...)
	c.Dir = dir
	if out, err := c.CombinedOutput(); c.ProcessState == nil || c.ProcessState.ExitCode() != status {
		t.Fatalf("$WARY_BINARY %s: %v, want exit status %d\n%s", strings.Join(args, " "), err, status, out)
	}
}

// quick shrinks a built-in task until a run takes a few hundredths of a second.
var quick = []string{
	"--set", "model.hidden=[16]", "--set", "model.members=2", "--set", "learn.updates=30", "--set", "learn.base_steps=40",
	"--set", "learn.retrain_every=20", "--set", "planner.population=16", "--set", "planner.horizon=8", "--set", "plant.episode_steps=40",
}

// A browser is a tab of Chromium that notes each console message and each
// request for anything but the page.
type browser struct {
	ctx    context.Context
	origin string // of a live page, which may ask it for more
	mu     sync.Mutex
	faults []any
}

func newBrowser(t testing.TB) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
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
			own := b.origin != "" && strings.HasPrefix(e.Request.URL, b.origin)
			if !own && (e.Type != network.ResourceTypeDocument || !strings.HasPrefix(e.Request.URL, "file:")) {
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

func (b *browser) do(t testing.TB, steps ...chromedp.Action[chromedp.Void]) {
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

func inPage[T any](t testing.TB, b *browser, script string) T {
	t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func call[P, R any](t testing.TB, b *browser, command cdp.Command[P, R], params P) R {
	t.Helper()
	result, err := chromedp.Call(b.ctx, command, params)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
