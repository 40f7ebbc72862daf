package sweep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

const format = 1

const (
	manifestFile  = "sweep.json"
	modelFile     = "start.safetensors"
	unfinishedDir = "unfinished"
	manifestLock  = ".sweep.lock"
	plantLock     = ".plant.lock"

	// In a run's folder.
	failureFile = "failure.txt"
)

// A manifest is sweep.json: all that a process needs to do its share.
type manifest struct {
	Format    int       `json:"format"`
	Problem   string    `json:"problem"` // as the user named it, for display
	From      int       `json:"first_seed"`
	To        int       `json:"end_seed"`
	TrueModel bool      `json:"true_model"`
	Model     string    `json:"model_sha256,omitempty"` // of --model
	Last      int       `json:"score_last"`             // episodes; 0 for all
	Keys      []string  `json:"keys"`                   // that vary
	Settings  []setting `json:"settings"`

	dir string
}

type setting struct {
	Values   []string `json:"values"`
	Episodes int      `json:"episodes"` // 0 leaves the end to learn.steps
	TOML     string   `json:"problem"`  // the whole file

	problem *problem.Problem
}

func (m *manifest) path(name string) string { return filepath.Join(m.dir, name) }

func (m *manifest) label(s *setting) string {
	return cmp.Or(strings.Join(assignments(m.Keys, s.Values), " "), m.Problem)
}

// IsSweep reports whether a folder holds a sweep.
func IsSweep(dir string) bool { return exists(filepath.Join(dir, manifestFile)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Create stores a sweep in a folder or, if one is there, checks that it is the
// same. It runs nothing.
func Create(ctx context.Context, dir string, s Spec) error {
	m, err := s.resolve()
	if err != nil {
		return err
	}
	m.dir = dir
	var model []byte
	if s.Model != "" {
		if model, err = os.ReadFile(s.Model); err != nil {
			return bad.Input("cannot read the model: %w", err)
		}
		m.Model = fmt.Sprintf("%x", sha256.Sum256(model))
	}
	if !IsSweep(dir) {
		if err := m.check(ctx, s.Model); err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return bad.Input("cannot make the sweep's folder: %w", err)
		}
	}
	lock, err := acquire(ctx, m.path(manifestLock), true)
	if err != nil {
		return err
	}
	defer lock.Unlock()
	if IsSweep(dir) {
		return m.matchStored()
	}
	if err := m.vacant(model); err != nil {
		return err
	}
	if model != nil {
		if err := disk.Replace(m.path(modelFile), model); err != nil {
			return err
		}
	}
	return m.save()
}

// vacant refuses a folder with files that a new sweep would overwrite, or take
// for its own.
func (m *manifest) vacant(model []byte) error {
	entries, err := os.ReadDir(m.dir)
	for _, entry := range entries {
		name := entry.Name()
		taken := strings.HasPrefix(name, "setting-") || slices.Contains([]string{summaryFile, runsFile, curvesFile, rundir.ReportFile, rundir.InfoFile}, name)
		if name == modelFile && model != nil {
			old, _ := os.ReadFile(m.path(name))
			taken = !bytes.Equal(old, model)
		}
		if taken {
			return bad.Input("%s is in the way of a new sweep; choose another folder", m.path(name))
		}
	}
	return err
}

func (m *manifest) matchStored() error {
	was, err := open(m.dir)
	if err != nil {
		return err
	}
	if before, now := was.difference(m); before != now {
		return bad.Input("the settings differ: the sweep in %s has %s, but this command has %s; choose another folder, or give --out alone to continue that sweep", m.dir, before, now)
	}
	return nil
}

// difference describes the first way in which two sweeps differ, from each
// side, and returns equal strings if there is none.
func (m *manifest) difference(other *manifest) (ours, theirs string) {
	a, b := m.facts(), other.facts()
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			continue
		}
		// A line of a problem is left out where its value is zero.
		switch key := func(fact string) string { return strings.SplitN(fact, " = ", 2)[0] }; {
		case key(a[i]) == key(b[i]):
		case i+1 < len(a) && key(a[i+1]) == key(b[i]):
			return a[i], "no " + key(a[i])
		case i+1 < len(b) && key(b[i+1]) == key(a[i]):
			return "no " + key(b[i]), b[i]
		}
		return a[i], b[i]
	}
	return "", ""
}

// facts lists all that decides the returns.
func (m *manifest) facts() []string {
	facts := []string{
		fmt.Sprintf("--seeds %d:%d", m.From, m.To),
		fmt.Sprintf("--true-model=%t", m.TrueModel),
		"the model " + cmp.Or(m.Model, "(none)"),
		fmt.Sprintf("%d settings of %q", len(m.Settings), m.Keys),
	}
	for _, s := range m.Settings {
		facts = append(facts, fmt.Sprintf("the values %q", s.Values))
		facts = append(facts, strings.FieldsFunc(s.problem.Outline(), func(r rune) bool { return r == '\n' })...)
		facts = append(facts, fmt.Sprintf("--episodes %d", s.Episodes))
	}
	return facts
}

// ScoreLast makes a run's score the mean return of its last n planner episodes,
// or of all if n is 0, from the next Gather on.
func ScoreLast(dir string, n int) error {
	m, err := open(dir)
	if err != nil || m.Last == n {
		return err
	}
	m.Last = n
	return m.save()
}

func (m *manifest) save() error {
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return disk.Replace(m.path(manifestFile), append(text, '\n'))
}

func open(dir string) (*manifest, error) {
	m := &manifest{dir: dir}
	path := m.path(manifestFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, bad.Input("%s is not a sweep's folder: %w", dir, err)
	}
	err = json.Unmarshal(text, m)
	if m.Format > format {
		return nil, bad.Input("%s has format version %d, and this wary reads up to %d; upgrade wary", dir, m.Format, format)
	}
	damaged := bad.Input("%s is damaged, or not wary's", path)
	if err != nil || m.Format < 1 || m.Last < 0 || len(m.Settings) == 0 || m.From < 0 || m.To <= m.From || m.To-m.From > maxRuns/len(m.Settings) {
		return nil, damaged
	}
	for i := range m.Settings {
		s := &m.Settings[i]
		if s.problem, err = problem.Parse(fmt.Sprintf("%s, setting %d", path, i), []byte(s.TOML)); err != nil {
			return nil, err
		}
		if len(s.Values) != len(m.Keys) || s.Episodes <= 0 && s.problem.Learn.Steps == 0 {
			return nil, damaged
		}
	}
	return m, nil
}

// acquire takes a lock, which ends with its process. If another holds it,
// acquire waits or returns errBusy.
func acquire(ctx context.Context, path string, wait bool) (*flock.Flock, error) {
	lock := flock.New(path)
	locked, err := lock.TryLock()
	if err == nil && !locked && wait {
		locked, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	case !locked:
		return nil, errBusy
	}
	return lock, nil
}
