package rundir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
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

// Warnings returns the first few distinct warnings of a run.
func Warnings(dir string) (lines []string) {
	f, err := os.Open(filepath.Join(dir, WarningsFile))
	if err != nil {
		return nil
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, 1<<16))
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); len(lines) < 8 && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
