// Package testenv finds the outside programs that some tests need. Without
// them a test skips and says why; in CI, which installs them, it fails.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Missing skips the test or, in CI, fails it.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("WARY_CI") != "" {
		t.Fatalf("CI may not skip: %s", why)
	}
	t.Skip(why)
}

// Program returns the path of a program on the PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs "+name+" on the PATH")
	}
	return path
}

// Python returns the path of a Python that can import the modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	path := Program(t, cmp.Or(os.Getenv("WARY_PYTHON"), "python3"))
	list := strings.Join(append(modules, "sys"), ", ")
	if exec.Command(path, "-c", "import "+list).Run() != nil {
		Missing(t, "needs a Python that can import "+list+"; set WARY_PYTHON")
	}
	return path
}

// Tools prepares a go command in the module internal/testtools, which keeps the tests'
// heavy dependencies out of wary's own requirements.
func Tools(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		t.Fatal("cannot find the module:", err)
	}
	c := exec.Command("go", args...)
	c.Dir = filepath.Join(strings.TrimSpace(string(root)), "internal", "testtools")
	// A cached result holds until a file that the test has looked at changes.
	sources, _ := filepath.Glob(filepath.Join(c.Dir, "*", "*.go"))
	for _, path := range append(sources, filepath.Join(c.Dir, "go.mod")) {
		if _, err := os.Stat(path); err != nil {
			t.Fatal(err)
		}
	}
	return c
}
