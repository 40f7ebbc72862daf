package examples

import (
	"fmt"
	"math"
	"os/exec"
	"strings"
	"testing"
)

// lastLine runs an example as its reader would.
func lastLine(t *testing.T, example string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "run", example).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	return lines[len(lines)-1]
}

// The room stays at 21 on a power of 40, which the thermostat never tried.
func TestLoop(t *testing.T) {
	var power, temperature float64
	line := lastLine(t, "./loop")
	if _, err := fmt.Sscanf(line, "99 planner power %f T %f", &power, &temperature); err != nil || math.Abs(temperature-21) > 0.2 || math.Abs(power-40) > 15 {
		t.Errorf("it ends with %q", line)
	}
}

// Standing still returns -50, and the best possible is about -8.
func TestPlant(t *testing.T) {
	var total float64
	line := lastLine(t, "./plant")
	if _, err := fmt.Sscanf(line, "planner episode 2: return %f", &total); err != nil || total < -11 {
		t.Errorf("it ends with %q", line)
	}
}

func TestSimulator(t *testing.T) {
	var x, v float64
	line := lastLine(t, "./simulator")
	if _, err := fmt.Sscanf(line, "59 planner x %f v %f", &x, &v); err != nil || math.Abs(x-1) > 0.01 || math.Abs(v) > 0.02 {
		t.Errorf("it ends with %q", line)
	}
}

func TestSearch(t *testing.T) {
	var level float64
	line := lastLine(t, "./search")
	if _, err := fmt.Sscanf(line, "99 planner level %f", &level); err != nil || math.Abs(level-2) > 0.1 {
		t.Errorf("it ends with %q", line)
	}
}
