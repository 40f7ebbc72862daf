package rundir

import (
	"errors"
	"fmt"
	"io"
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
	keys, before := settings(was)
	more, after := settings(now)
	for _, key := range slices.Compact(slices.Sorted(slices.Values(append(keys, more...)))) {
		if before[key] != after[key] && key != "learn.steps" && key != "plant.dir" {
			changes = append(changes, fmt.Sprintf("%s from %.40s to %.40s", key, orUnset(before[key]), orUnset(after[key])))
		}
	}
	return changes
}

func orUnset(value string) string {
	if value == "" {
		return "unset"
	}
	return value
}

// settings returns a problem's keys, as --set spells them, and their values.
func settings(p *problem.Problem) (keys []string, values map[string]string) {
	values, table := map[string]string{}, ""
	for line := range strings.Lines(strings.ReplaceAll(string(p.TOML()), "\n  ", " ")) {
		switch key, value, isSetting := strings.Cut(strings.TrimSpace(line), " = "); {
		case strings.HasPrefix(key, "["):
			table = strings.Trim(key, "[]") + "."
		case key == "name":
			table += strings.Trim(value, `"`) + "."
		case isSetting:
			keys, values[table+key] = append(keys, table+key), value
		}
	}
	return keys, values
}
