package server

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/testenv"
)

func TestPythonClient(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t, "pip", "setuptools.command.bdist_wheel")
	source, site := filepath.Join(t.TempDir(), "python"), t.TempDir()
	must(t, os.CopyFS(source, os.DirFS("../../../python"))) // a build leaves files behind
	run := func(args ...string) {
		c := exec.CommandContext(t.Context(), python, args...)
		c.Env = append(c.Environ(), "PYTHONPATH="+site, "WARY_TOKEN=s3cret")
		if out, err := c.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	run("-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-cache-dir", "--target", site, source)

	f := (&fixture{token: "s3cret"}).start(t)
	var lostOnce atomic.Bool
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"level": 7`)) || bytes.Contains(body, []byte(`"level": 6`)) && !lostOnce.Swap(true) {
			w = httptest.NewRecorder()
			defer panic(http.ErrAbortHandler)
		}
		f.server.handler(t.Context()).ServeHTTP(w, r)
	}))
	defer lossy.Close()
	planning := (&fixture{set: []string{"action.pump.fallback=7"}}).start(t)
	planning.drive(func(a answer) bool { return a.Source == wary.Planner })
	run("testdata/client.py", f.url, lossy.URL, (&fixture{file: noBase}).start(t).url, planning.url)
	run("testdata/operate.py", planning.url, planning.dir)
	run("testdata/estimate.py", estimating(t).url)
	f.holds(moved(1, 60, 2), moved(5, 100, 6), moved(6, 100, 7), moved(8, 100, 50), moved(11, 100, 12))
}
