// Package disk writes files so that a crash leaves the old or the new, whole.
package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// Replace writes a file through a temporary one beside it, and syncs both the
// file and its folder. A file that was there keeps its mode, a symbolic link
// keeps pointing to it, and a device or a pipe is simply written to.
func Replace(path string, data []byte) error {
	return ReplaceWith(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ReplaceWith is Replace for contents that need not fit in memory.
func ReplaceWith(path string, write func(io.Writer) error) error {
	err := replace(path, write)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err // it may name the temporary file
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case err == nil && !old.Mode().IsRegular():
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	case err != nil && !errors.Is(err, fs.ErrNotExist): // such as a loop of links
		return err
	}
	dir, name := filepath.Split(followLinks(path))
	temporary := dir + "." + name + "." + rand.Text()[:10] + ".tmp"
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // less the umask, unlike os.CreateTemp
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	if old != nil {
		_ = f.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	if err := errors.Join(write(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	// Windows refuses while a reader has the file open, so this retries for 2 s.
	if err := robustio.Rename(temporary, dir+name); err != nil {
		return err
	}
	SyncDir(dir + ".")
	return nil
}

// followLinks returns the file that path leads to, which need not exist yet. It
// does not clean the path, since ".." after a linked folder is not lexical.
func followLinks(path string) string {
	for {
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
}

// SyncDir makes a folder's entries durable, on systems that allow it.
func SyncDir(dir string) {
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync()
		d.Close()
	}
}
