package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wary/wary/internal/base/testenv"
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

func TestLinksAreFollowedAndKept(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(
		os.MkdirAll("store/current", 0o777), os.Symlink(filepath.FromSlash("store/current"), "current"),
		os.Symlink(filepath.FromSlash("../model"), "store/current/link"), os.Symlink(filepath.FromSlash("current/link"), "latest"),
		os.Symlink("loop", "loop"),
	); err != nil {
		testenv.Missing(t, "cannot make symbolic links: "+err.Error())
	}
	for _, text := range []string{"through a dangling link", "over the file"} {
		if err := Replace("latest", []byte(text)); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile("store/model")
		if _, err := os.Readlink("latest"); err != nil || string(got) != text {
			t.Errorf("the file holds %q, want %q; the link: %v", got, text, err)
		}
	}
	if err := Replace("loop", nil); err == nil {
		t.Error("a link to itself was replaced")
	}
}

func TestReplaceOutlastsAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model")
	if err := Replace(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path) // on Windows, this keeps the file from being replaced
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	time.AfterFunc(50*time.Millisecond, func() { reader.Close() })
	err = Replace(path, []byte("new"))
	if got, _ := os.ReadFile(path); err != nil || string(got) != "new" {
		t.Errorf("read %q after %v", got, err)
	}
}
