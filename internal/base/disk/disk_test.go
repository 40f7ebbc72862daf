package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func mode(t *testing.T, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info.Mode()
}

func TestReplace(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "model")
	for _, text := range []string{"the first and longer", "second"} {
		if err := Replace(path, []byte(text)); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(path); string(got) != text {
			t.Errorf("read %q, want %q", got, text)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestModeIsThatOfAPlainWrite(t *testing.T) {
	plain, replaced := filepath.Join(t.TempDir(), "plain"), filepath.Join(t.TempDir(), "replaced")
	for _, when := range []string{"new", "private"} {
		if err := errors.Join(os.WriteFile(plain, nil, 0o666), Replace(replaced, nil)); err != nil {
			t.Fatal(err)
		}
		if got, want := mode(t, replaced), mode(t, plain); got != want {
			t.Errorf("a %s file has mode %v, want %v", when, got, want)
		}
		if err := errors.Join(os.Chmod(plain, 0o600), os.Chmod(replaced, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFailureNamesTheFileAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	taken := filepath.Join(dir, "taken")
	if err := os.MkdirAll(filepath.Join(taken, "inside"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{filepath.Join(dir, "missing", "model"), taken} {
		if err := Replace(path, []byte("x")); err == nil || !strings.Contains(err.Error(), "cannot write "+path) {
			t.Errorf("got %v", err)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}
