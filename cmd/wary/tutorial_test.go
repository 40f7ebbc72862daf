package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// heaterExample returns a copy of the tutorial's folder.
func heaterExample(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../examples/heater")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestTutorial(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	dir, printed := heaterExample(t), map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^wary ([^\r\n]*)`).FindAllStringSubmatch(string(page), -1) {
		words, file, redirected := strings.Cut(line[1], " > ")
		args := strings.Fields(words)
		out, warnings := execute(t, dir, 0, args...)
		if printed[args[0]] += out; strings.Contains(warnings, "warning") {
			t.Errorf("wary %s:\n%s", words, warnings)
		}
		if redirected {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(out), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, want := range map[string]string{
		"init":     `\[\[disturbance\]\]\nname = "flow"`,
		"fit":      `with history ([2-9]|\d\d) \(chosen`, // dead time needs some
		"eval":     `Trust the model (at least )?20 steps`,
		"predict":  `^row,T,T_epistemic,T_aleatoric,T_low,T_high\n800,`,
		"simulate": `T follows target with an RMS error of [0-5]\.`,
	} {
		if !regexp.MustCompile(want).MatchString(printed[name]) {
			t.Errorf("wary %s printed no match for %s:\n%s", name, want, printed[name])
		}
	}
}
