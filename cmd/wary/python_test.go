//go:build unix

package main

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wary/wary/internal/base/testenv"
)

// runPython runs a script on the checkout's package, with the test binary as its wary.
func runPython(t *testing.T, script string, modules ...string) string {
	t.Helper()
	python := testenv.Python(t, modules...)
	source, err := filepath.Abs("../../python")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("../../python/*/*.py")
	for _, file := range append(files, script) {
		manual(t, filepath.Join("cmd/wary", file)) // so that a change to one runs the test again
	}
	c := exec.CommandContext(t.Context(), python, "-B", "-W", "error::ResourceWarning", script)
	c.Env = append(c.Environ(), "PYTHONPATH="+source, "WARY_BINARY="+command(t, "").Path)
	out, err := c.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestPythonAgentAndModel(t *testing.T) {
	t.Parallel()
	runPython(t, "testdata/agent.py", "gymnasium", "pandas")
}

func TestPythonExampleControlsItsTank(t *testing.T) {
	t.Parallel()
	out := runPython(t, "../../examples/python/loop.py", "numpy")
	_, end, _ := strings.Cut(out, "\n119 ")
	var level, low, high float64
	_, err := fmt.Sscanf(end, " planner level %f\nfive steps at 0.7 would bring it to between %f and %f", &level, &low, &high)
	truth := level
	for range 5 {
		truth += 0.35 - 0.2*math.Sqrt(truth)
	}
	if err != nil || math.Abs(level-1.5) > 0.05 || truth < low-0.03 || truth > high+0.03 || high-low > 0.5 {
		t.Errorf("it ends with %q, and the tank would reach %.2f", end, truth)
	}
}
