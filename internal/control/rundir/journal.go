package rundir

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// syncDelay bounds what a power cut can lose. A killed process loses nothing,
// since each append reaches the operating system before it returns.
const syncDelay = time.Second

// maxLine is well above the longest line of the widest problem.
const maxLine = 1 << 20

// A journal is a file of lines that is only appended to.
type journal struct {
	file    *os.File
	size    int64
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
	j := &journal{file: file}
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

// append writes all of the text or none of it.
func (j *journal) append(text []byte) error {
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
	return fmt.Errorf("cannot record the run: %w; what came before is kept, and --resume goes on from it", err)
}

func (j *journal) sync() {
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
