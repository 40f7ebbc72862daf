package rundir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Warn adds a line to a run's warnings.
func Warn(dir, text string) error {
	f, err := os.OpenFile(filepath.Join(dir, WarningsFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, strings.Join(strings.Fields(text), " "))
	return errors.Join(err, f.Close())
}

// Warnings returns a run's distinct warnings, up to a few thousand.
func Warnings(dir string) (lines []string) {
	f, err := os.Open(filepath.Join(dir, WarningsFile))
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 1<<19))
	seen := map[string]bool{"": true}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); !seen[line] {
			lines, seen[line] = append(lines, line), true
		}
	}
	return lines
}
