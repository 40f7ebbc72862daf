package rundir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wary/wary/internal/base/bad"
)

// syncDelay bounds what a power cut can lose. A killed process loses nothing,
// since each append reaches the operating system before it returns.
const syncDelay = time.Second

// maxLine is well above the longest line of the widest problem.
const maxLine = 1 << 20

// A journal is a file of lines that is only appended to.
type journal struct {
	path    string
	file    *os.File
	swap    sync.Mutex  // held to sync the file, or to replace it
	opened  os.FileInfo // of the file
	size    int64
	rescued bool // it has been put back at its path
	timer   *time.Timer
	waiting atomic.Bool           // a sync is on its way
	failed  atomic.Pointer[error] // by a sync
}

// openJournal replaces a last line that a crash left unfinished with what mend
// makes of it, which must start as that line does.
func openJournal(path string, mend func(torn []byte) []byte) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	j := &journal{path: path, file: file}
	j.timer = time.AfterFunc(syncDelay, j.sync)
	if err := j.recover(mend); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *journal) recover(mend func([]byte) []byte) error {
	info, err := j.file.Stat()
	if err != nil {
		return err
	}
	j.opened = info
	end := make([]byte, min(info.Size(), maxLine))
	if _, err := j.file.ReadAt(end, info.Size()-int64(len(end))); err != nil {
		return err
	}
	torn := end[bytes.LastIndexByte(end, '\n')+1:]
	if len(torn) == maxLine {
		return fmt.Errorf("%s is damaged: its last line is over %d bytes long", j.file.Name(), maxLine)
	}
	j.size = info.Size() - int64(len(torn))
	if len(torn) == 0 {
		return nil
	}
	var mended []byte
	if j.size > 0 {
		mended = mend(torn)
	}
	// Cut back no further than the part to keep, so that a second crash here loses nothing.
	same := 0
	for same < min(len(torn), len(mended)) && torn[same] == mended[same] {
		same++
	}
	j.size += int64(same)
	if err := j.file.Truncate(j.size); err != nil {
		return err
	}
	return j.append(mended[same:])
}

func dropTorn([]byte) []byte { return nil }

// verify makes sure that the file is still whole, and at its path. One that was
// deleted or replaced is still open, so it is put back.
func (j *journal) verify() error {
	if j == nil {
		return nil
	}
	info, err := os.Stat(j.path)
	switch {
	case err != nil || !os.SameFile(info, j.opened):
		return j.rescue()
	case info.Size() != j.size:
		return fmt.Errorf("cannot record the run: another program changed %s from %d bytes to %d; put it back as it was, or restart to go on from what it holds",
			j.path, j.size, info.Size())
	}
	return nil
}

// rescue copies the open file to its path, and moves aside what stands there.
func (j *journal) rescue() error {
	temporary := j.path + ".rescued"
	file, err := os.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return unrecorded(err)
	}
	_, errCopy := io.CopyN(file, io.NewSectionReader(j.file, 0, j.size), j.size)
	info, errStat := file.Stat()
	if err = errors.Join(errCopy, errStat, file.Sync()); err == nil {
		_ = os.Rename(j.path, fmt.Sprintf("%s.found-%d", j.path, time.Now().UnixNano())) // there may be nothing
		err = os.Rename(temporary, j.path)
	}
	if err != nil {
		return unrecorded(errors.Join(err, file.Close(), os.Remove(temporary)))
	}
	j.swap.Lock()
	defer j.swap.Unlock()
	j.file.Close()
	j.file, j.opened, j.rescued = file, info, true
	return nil
}

// append writes all of the text or none of it.
func (j *journal) append(text []byte) error {
	if err := j.verify(); err != nil {
		return err
	}
	if err := j.failed.Swap(nil); err != nil {
		return fmt.Errorf("cannot record the run: %w", *err)
	}
	if _, err := j.file.WriteAt(text, j.size); err != nil {
		_ = j.file.Truncate(j.size) // if this fails too, recover mends the line
		return unrecorded(err)
	}
	j.size += int64(len(text))
	if !j.waiting.Swap(true) {
		j.timer.Reset(syncDelay)
	}
	return nil
}

func unrecorded(err error) error {
	return fmt.Errorf("cannot record the run: %w; what came before is kept, and %s goes on from it", err, bad.Field("Options.Resume"))
}

func (j *journal) sync() {
	j.swap.Lock()
	defer j.swap.Unlock()
	j.waiting.Store(false)
	if err := j.file.Sync(); err != nil {
		j.failed.Store(&err)
	}
}

func (j *journal) close() error {
	if j == nil {
		return nil
	}
	j.timer.Stop()
	if err := j.failed.Swap(nil); err != nil { // a second sync would not report it again
		return errors.Join(*err, j.file.Close())
	}
	return errors.Join(j.file.Sync(), j.file.Close())
}
