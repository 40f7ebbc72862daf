package lab

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// Build compiles wary into a folder, and returns its path.
func Build(dir string) (string, error) {
	path := filepath.Join(dir, "wary.exe") // Windows needs the ending, and others do not mind
	if out, err := exec.Command("go", "build", "-o", path, "github.com/wary/wary/cmd/wary").CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build wary: %w\n%s", err, out)
	}
	return path, nil
}

// Cost runs the binary, and returns its wall time and peak memory. Linux starts
// a child's peak at its parent's, so call it before any work that needs memory.
func Cost(wary string, args ...string) (seconds, megabytes float64, err error) {
	child, began := exec.Command(wary, args...), time.Now()
	if out, err := child.CombinedOutput(); err != nil {
		return 0, 0, fmt.Errorf("wary %s: %w\n%s", args[0], err, out)
	}
	return time.Since(began).Seconds(), peakBytes(child.ProcessState) / 1e6, nil
}
