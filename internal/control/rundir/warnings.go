package rundir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wary/wary/problem"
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

// Changes lists the settings in which a resumed run differs from its last
// sitting, but for those that only say where it runs and when it ends.
func Changes(was, now *problem.Problem) (changes []string) {
	before, after := settings(was), settings(now)
	either := maps.Clone(before)
	maps.Copy(either, after)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		if before[key] != after[key] && key != "learn.steps" && key != "plant.dir" {
			changes = append(changes, fmt.Sprintf("%s from %.40s to %.40s", key, cmp.Or(before[key], "unset"), cmp.Or(after[key], "unset")))
		}
	}
	return changes
}

// settings returns a problem's values by key, as --set spells it.
func settings(p *problem.Problem) map[string]string {
	values, table := map[string]string{}, ""
	for line := range strings.Lines(strings.ReplaceAll(p.Outline(), "\n  ", " ")) {
		switch key, value, isSetting := strings.Cut(strings.TrimSpace(line), " = "); {
		case strings.HasPrefix(key, "["):
			table = strings.Trim(key, "[]") + "."
		case key == "name":
			table += strings.Trim(value, `"`) + "."
		case isSetting:
			values[table+key] = value
		}
	}
	return values
}
