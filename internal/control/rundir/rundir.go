// Package rundir keeps a run in a folder, so that no trial is lost and any run
// can be resumed. docs/run-folder.md describes the format.
package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/problem"
)

// The files of a run.
const (
	InfoFile        = "run.json"
	ProblemFile     = "problem.toml"
	TransitionsFile = "transitions.csv"
	EpisodesFile    = "episodes.jsonl"
	ModelFile       = "model.safetensors"
	StartFile       = "start.safetensors" // the model that the run started from, if any
	ValueFile       = "value.safetensors" // the learned value and policy, if the run has them
	ReplyFile       = "reply.json"
	ReportFile      = "report.html"
	WarningsFile    = "warnings.log"
	FaultsFile      = "faults.jsonl"
	EventsFile      = "events.jsonl"
	SettingsDir     = "settings"
	ModelsDir       = "models"
	IndexFile       = ModelsDir + "/index.json"
	LockFile        = ".lock"
)

var files = []string{InfoFile, ProblemFile, TransitionsFile, EpisodesFile, ModelFile, StartFile, ValueFile, ReplyFile, ReportFile, WarningsFile, FaultsFile, TablesFile, EventsFile, firstSettings, IndexFile}

const format = 2

// Info is what makes a run besides its problem.
type Info struct {
	Format    int    `json:"format"`
	Seed      uint64 `json:"seed"`
	TrueModel bool   `json:"true_model"`
	Rehearsal bool   `json:"rehearsal"` // a model played the plant
}

// A Dir is a run's folder, locked for writing.
type Dir struct {
	Info
	path        string
	lock        *flock.Flock
	problem     *problem.Problem // for its variables
	columns     columns
	transitions *journal
	episodes    *journal
	events      *journal
	faults      *journal // nil until there is one
	reply       *os.File
	line        []byte
	open        bool // the last row awaits its action
}

// Open locks a folder and starts a run in it or, if resume is set and it holds
// one, carries on with that. A resumed run keeps its own seed, and its problem
// file until SetProblem.
func Open(path string, p *problem.Problem, info Info, resume bool) (_ *Dir, err error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, bad.Input("cannot make the run's folder: %w", err)
	}
	d := &Dir{path: path, problem: p, columns: newColumns(p), lock: flock.New(filepath.Join(path, LockFile))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", path, err)
	} else if !locked {
		return nil, bad.Input("another process is using %s; stop it, or choose another folder", path)
	}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	if err := d.claim(info, resume); err != nil {
		return nil, err
	}
	if !d.Has(ProblemFile) {
		if err := d.SetProblem(p); err != nil {
			return nil, err
		}
	}
	if err := d.checkRows(); err != nil {
		return nil, err
	}
	if err := d.upgrade(); err != nil {
		return nil, err
	}
	if d.events, err = openJournal(d.Path(EventsFile), dropTorn); err != nil {
		return nil, err
	}
	if d.episodes, err = openJournal(d.Path(EpisodesFile), dropTorn); err != nil {
		return nil, err
	}
	if d.transitions, err = openJournal(d.Path(TransitionsFile), d.columns.mend); err != nil {
		return nil, err
	}
	if d.transitions.size == 0 {
		if err := d.transitions.append([]byte(d.columns.header() + "\n")); err != nil {
			return nil, err
		}
	}
	disk.SyncDir(path)
	return d, nil
}

// checkRows refuses to start a run over where its rows have gone.
func (d *Dir) checkRows() error {
	filled := func(name string) bool {
		info, err := os.Stat(d.Path(name))
		return err == nil && info.Size() > 0
	}
	if filled(TransitionsFile) || !filled(ModelFile) && !filled(ReplyFile) && !filled(EpisodesFile) {
		return nil
	}
	return bad.Input("%s is missing or empty, though the run has taken steps; put it back, or start a run in another folder, with %s %s if there is one",
		d.Path(TransitionsFile), bad.Field("Options.Model"), d.Path(ModelFile))
}

// claim writes the run's info or, on resuming, checks it.
func (d *Dir) claim(info Info, resume bool) error {
	if !d.Has(InfoFile) {
		for _, name := range files {
			if d.Has(name) {
				return bad.Input("a run would overwrite %s; choose another folder", d.Path(name))
			}
		}
		d.Info, d.Format = info, format
		return writeInfo(d.path, d.Info)
	}
	var err error
	if d.Info, err = readInfo(d.path); err != nil {
		return err
	}
	if d.Rehearsal {
		return bad.Input("%s holds a rehearsal, whose rows are simulated, so no run can continue it; choose another folder", d.path)
	}
	if !resume {
		return bad.Input("%s holds a run already; continue it with %s, or choose another folder", d.path, bad.Field("Options.Resume"))
	}
	if info.Seed != 0 && info.Seed != d.Seed {
		return bad.Input("the run in %s has seed %d, not %d", d.path, d.Seed, info.Seed)
	}
	if info.TrueModel != d.TrueModel {
		return bad.Input("the run in %s has %s=%t; resume it the same way", d.path, bad.Field("Options.TrueModel"), d.TrueModel)
	}
	for _, name := range append([]string{ModelsDir + "/*", SettingsDir + "/*"}, files...) {
		folder, file := path.Split(name)
		leftovers, _ := fs.Glob(os.DirFS(d.path), folder+"."+file+".*.tmp") // of a replacement that was killed
		for _, leftover := range leftovers {
			os.Remove(d.Path(leftover))
		}
	}
	if !d.Has(ProblemFile) {
		return nil
	}
	was, err := problem.Load(d.Path(ProblemFile))
	if err != nil {
		return err
	}
	p := d.problem
	if before, now := newColumns(was), newColumns(p); !slices.Equal(before.names, now.names) || before.counts != now.counts {
		return bad.Input("the run in %s has the variables %v, but this problem has %v; choose another folder", d.path, before.names, now.names)
	}
	if before, now := was.Plant.Task+was.Plant.Gym, p.Plant.Task+p.Plant.Gym; before != "" && now != "" && before != now {
		return bad.Input("the run in %s is of %s, not %s; choose another folder", d.path, before, now)
	}
	if was.Step != 0 && was.Step != p.Step {
		return bad.Input("the run in %s has a step of %g s, but this problem has %g s; choose another folder", d.path, was.Step, p.Step)
	}
	return nil
}

// MarkRehearsal records that a model plays the plant of a run that has just been
// opened. Its folder can never be resumed.
func MarkRehearsal(dir string) error {
	info, err := readInfo(dir)
	if err != nil {
		return err
	}
	info.Rehearsal = true
	return writeInfo(dir, info)
}

func writeInfo(dir string, info Info) error {
	text, err := json.Marshal(info)
	if err != nil {
		return err
	}
	return disk.Replace(filepath.Join(dir, InfoFile), append(text, '\n'))
}

func readInfo(dir string) (info Info, err error) {
	path := filepath.Join(dir, InfoFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return info, bad.Input("%s is not a run's folder: %w", dir, err)
	}
	if err := json.Unmarshal(text, &info); err != nil || info.Format < 1 {
		return info, bad.Input("%s is damaged, or not wary's", path)
	}
	if info.Format > format {
		return info, bad.Input("%s has format version %d, and this wary reads up to %d; upgrade wary", dir, info.Format, format)
	}
	return info, nil
}

// Inspect reads a run's info and complete problem, even while it is running.
func Inspect(dir string) (Info, *problem.Problem, error) {
	info, err := readInfo(dir)
	if err != nil {
		return info, nil, err
	}
	p, err := load(dir, ProblemFile)
	return info, p, err
}

// Path returns the path of one of the run's files.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// Has reports whether one of the run's files exists.
func (d *Dir) Has(name string) bool {
	_, err := os.Stat(d.Path(name))
	return err == nil
}

// Close ends the last row, syncs the files and unlocks the folder.
func (d *Dir) Close() error {
	errs := []error{d.EndEpisode(nil), d.transitions.verify()}
	if d.reply != nil {
		errs = append(errs, d.reply.Close())
	}
	return errors.Join(append(errs, d.transitions.close(), d.episodes.close(), d.events.close(), d.faults.close(), d.lock.Unlock())...)
}
