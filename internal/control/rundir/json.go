package rundir

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/wary/wary/internal/base/bad"
)

// AddEpisode appends a finished episode's summary, as a line of JSON.
func (d *Dir) AddEpisode(summary any) error { return d.episodes.appendJSON(summary) }

// AddFault appends the start or the end of a fault, as a line of JSON.
func (d *Dir) AddFault(event any) (err error) {
	if d.faults == nil {
		if d.faults, err = openJournal(d.Path(FaultsFile), dropTorn); err != nil {
			return err
		}
	}
	return d.faults.appendJSON(event)
}

func (j *journal) appendJSON(v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return j.append(append(line, '\n'))
}

// Episodes reads the summaries of a run's finished episodes, even while it is
// running. T is wary.Episode.
func Episodes[T any](dir string) ([]T, error) { return readJSON[T](filepath.Join(dir, EpisodesFile)) }

// Faults reads what AddFault wrote, even while the run goes on.
func Faults[T any](dir string) ([]T, error) { return readJSON[T](filepath.Join(dir, FaultsFile)) }

func readJSON[T any](path string) (all []T, err error) {
	for v, err := range lines[T](path) {
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// lines reads the whole lines of a file of JSON, which need not exist.
func lines[T any](path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		f, err := os.Open(path)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(none, err)
			}
			return
		}
		defer f.Close()
		for in, number := bufio.NewReader(f), 1; ; number++ {
			var v T
			line, err := in.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				err = json.Unmarshal(line, &v)
			}
			if err != nil {
				yield(none, bad.Input("%s:%d: %w", path, number, err))
				return
			}
			if !yield(v, nil) {
				return
			}
		}
	}
}

// SetReply overwrites the last answer given to a live plant. The action in it
// reaches transitions.csv only with the next measurement, and a restart needs
// it before then.
func (d *Dir) SetReply(reply any) (err error) {
	if d.reply == nil {
		if d.reply, err = os.OpenFile(d.Path(ReplyFile), os.O_WRONLY|os.O_CREATE, 0o644); err != nil {
			return unrecorded(err)
		}
	}
	line, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	if _, err = d.reply.WriteAt(append(line, '\n'), 0); err != nil {
		return unrecorded(err)
	}
	return d.reply.Truncate(int64(len(line) + 1))
}

// Reply reads what SetReply wrote last, and reports whether it could.
func (d *Dir) Reply(into any) bool {
	text, err := os.ReadFile(d.Path(ReplyFile))
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return err == nil && json.Unmarshal(line, into) == nil
}
