package rundir

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/control/tuning"
	"github.com/wary/wary/problem"
)

// firstSettings holds the problem of the first row, once the settings have changed.
const firstSettings = SettingsDir + "/first.toml"

// KeepFirstSettings must come before problem.toml changes. Like KeepSettings and
// SetProblem, it may be called while another goroutine records.
func (d *Dir) KeepFirstSettings() error {
	if d.Has(firstSettings) {
		return nil
	}
	text, err := os.ReadFile(d.Path(ProblemFile))
	if err != nil {
		return err
	}
	return d.Replace(firstSettings, text)
}

// KeepSettings saves the problem with which a run resumes at a row, and returns
// the file's name for the event.
func (d *Dir) KeepSettings(row int, p *problem.Problem) (name string, err error) {
	name = fmt.Sprintf("%s/row-%d.toml", SettingsDir, row)
	return name, d.Replace(name, p.TOML())
}

// SetProblem saves the problem that is now in force.
func (d *Dir) SetProblem(p *problem.Problem) error { return d.Replace(ProblemFile, p.TOML()) }

// Replace writes one of the run's files whole.
func (d *Dir) Replace(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(d.Path(name)), 0o755); err != nil {
		return err
	}
	return disk.Replace(d.Path(name), data)
}

// Settings gives the problem that was in force at each row of a run.
type Settings struct {
	dir     string
	now     *problem.Problem
	changes []Event // still to come
}

// ReadSettings reads the history of a run's settings, even while it is running.
func ReadSettings(dir string) (s *Settings, err error) {
	s = &Settings{dir: dir}
	if s.now, err = load(dir, ProblemFile); err != nil { // before the events, which a change writes first
		return nil, err
	}
	for e, err := range Events(dir) {
		if err != nil {
			return nil, err
		}
		if e.Kind == SettingsEvent {
			s.changes = append(s.changes, Event{Row: e.Row, Set: e.Set, File: e.File})
		}
	}
	if _, missing := os.Stat(filepath.Join(dir, firstSettings)); s.changes != nil && missing == nil {
		s.now, err = load(dir, firstSettings)
	}
	return s, err
}

// At returns the complete problem of a row, which counts from 1 and may not fall
// between calls. The pointer stays the same for as long as the settings do.
func (s *Settings) At(row int) (p *problem.Problem, err error) {
	for ; len(s.changes) > 0 && s.changes[0].Row <= row; s.changes = s.changes[1:] {
		e := s.changes[0]
		if e.File != "" {
			p, err = load(s.dir, filepath.Join(SettingsDir, filepath.Base(e.File)))
		} else {
			p, err = tuning.Apply(s.now, e.Set)
		}
		if err != nil {
			return nil, fmt.Errorf("the settings from row %d of the run in %s: %w", e.Row, s.dir, err)
		}
		s.now = p
	}
	return s.now, nil
}

func load(dir, name string) (*problem.Problem, error) {
	p, err := problem.Load(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	return p.Complete()
}
