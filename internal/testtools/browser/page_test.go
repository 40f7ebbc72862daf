package browser

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// collisions lists the labels that overlap another or leave the screen.
const collisions = `[...document.querySelectorAll(".plot, figcaption, .figures, .tools")].flatMap((part) => {
	const labels = [...part.querySelectorAll("text, b, .legend > span, dd, dt, button")].map((t) => [t.textContent, t.getBoundingClientRect()]).filter(([, a]) => a.width > 0);
	return labels.filter(([, a]) => a.left < 0 || a.right > innerWidth ||
		labels.some(([, b]) => a !== b && a.left + 1 < b.right && b.left + 1 < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom)).map(([text]) => text);
}).concat(document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [])`

// brightness is that of the page's background and of its text, each from 0 to 255.
const brightness = `["backgroundColor", "color"].map((name) => Number(getComputedStyle(document.body)[name].match(/\d+/g)[1]))`

// checkLayouts tries the open page on a phone, in the dark, and on A4 paper.
func (b *browser) checkLayouts(t *testing.T, name string) {
	t.Helper()
	for _, c := range []struct {
		width         int64
		media, scheme string
		dark          bool
	}{{320, "screen", "light", false}, {718, "print", "dark", false}, {1200, "screen", "dark", true}} {
		b.do(t, chromedp.EmulateViewport(c.width, 900))
		call(t, b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: c.media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: c.scheme}}})
		if found := inPage[[]string](t, b, collisions); len(found) > 0 {
			t.Errorf("%s, at %+v: %q", name, c, found)
		}
		if got := inPage[[]float64](t, b, brightness); (got[0] < 60) != c.dark || math.Abs(got[0]-got[1]) < 150 {
			t.Errorf("%s, at %+v: the background and the text have brightness %v", name, c, got)
		}
	}
}

func (b *browser) await(t testing.TB, condition string) {
	t.Helper()
	for began := time.Now(); !inPage[bool](t, b, "!!("+condition+")"); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 30*time.Second {
			t.Fatalf("%s never held. The page says:\n%s\n%q", condition, inPage[string](t, b, "document.body.innerText"), b.takeFaults())
		}
	}
}

func (b *browser) awaitText(t *testing.T, selector, text string) {
	t.Helper()
	b.await(t, fmt.Sprintf("document.querySelector(%q).innerText.includes(%q)", selector, text))
}

// wantReadout checks what the cursor reads for a series of one of the timeline's charts.
func (b *browser) wantReadout(t *testing.T, chart, series string, want float64) {
	t.Helper()
	text := inPage[string](t, b, fmt.Sprintf(`[...[...document.querySelectorAll("#timeline figcaption")].find((c) => c.innerText.startsWith(%q))
		.querySelectorAll(".readout > span")].find((s) => s.innerText.startsWith(%q)).lastChild.value`, chart, series))
	if got, err := strconv.ParseFloat(strings.Replace(text, "−", "-", 1), 64); err != nil || math.Abs(got-want) > 1e-5*math.Abs(want) {
		t.Errorf("the cursor reads %q for %s in %q, and the journal has %v", text, series, chart, want)
	}
}

// rows are those of a transitions.csv, under its header.
type rows [][]string

func readRows(t *testing.T, dir string) rows {
	text, err := os.ReadFile(filepath.Join(dir, "run/transitions.csv"))
	if err != nil {
		t.Fatal(err)
	}
	r := csv.NewReader(bytes.NewReader(text))
	r.FieldsPerRecord = -1 // the last row awaits its action
	all, err := r.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// value is NaN for an empty cell.
func (r rows) value(row int, column string) float64 {
	v, err := strconv.ParseFloat(r[row][slices.Index(r[0], column)], 64)
	if err != nil {
		return math.NaN()
	}
	return v
}
