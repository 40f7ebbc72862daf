package wary

import (
	"hash/crc32"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

// maxKept bounds the archive.
const maxKept = 20

// The archive numbers a run's models, and keeps some to go back to: in the folder
// if there is one, and else in memory. The episodes of Run add only their latest.
type archive struct {
	journal *journal

	entries         []*entry // oldest first
	inUse, proposed *entry   // may be nil
	numbers         int      // given so far
	chosenAt        int      // real steps when the user last chose a model
	forecasts       []Score
	unsaved         bool

	published *entry // the one in model.safetensors; the backlog's to change
}

// An entry is one model of the archive.
type entry struct {
	rundir.Model // but for its Scores and Checksum
	scores       []Score

	mu       sync.Mutex
	model    *ensemble.Model // nil once it has a file, unless it has been loaded again
	path     string          // empty until then
	checksum uint32
}

// The origins of a model.
const (
	started   = "start"
	equations = "equations"
	refitted  = "refit"
	loaded    = "loaded"
)

// newEntry describes a model with the next number.
func (s *archive) newEntry(m *ensemble.Model, origin string, step int) *entry {
	e := &entry{model: m, Model: rundir.Model{
		Number: s.numbers + 1, Time: time.Now().UTC().Truncate(time.Second), Origin: origin, Step: step, Rows: m.Training().Rows,
	}}
	if origin == started || origin == loaded {
		e.Root = e.Number
	} else if s.inUse != nil {
		e.Root = s.inUse.Root
	}
	return e
}

// add takes in a new entry, and lets go of the one that is least missed.
func (s *archive) add(e *entry) {
	if s.journal.policy != "" {
		s.entries = slices.DeleteFunc(s.entries, func(old *entry) bool { return old.Origin == refitted && old != s.inUse && !old.filed() })
	}
	if s.entries, s.numbers, s.unsaved = append(s.entries, e), e.Number, true; len(s.entries) <= maxKept {
		return
	}
	// What stays is spaced in proportion to its age.
	least, victim := math.Inf(1), 0
	for i := 1; i < len(s.entries)-1; i++ {
		before, old, after := s.entries[i-1], s.entries[i], s.entries[i+1]
		needed := old == s.inUse || old == s.proposed || slices.ContainsFunc(s.entries[i+1:], func(e *entry) bool { return e.Root == old.Number })
		if loss := float64(after.Step-before.Step) / float64(max(e.Step-after.Step, 0)+1); !needed && loss < least {
			least, victim = loss, i
		}
	}
	s.entries = slices.Delete(s.entries, victim, victim+1)
}

// find returns the entry with a number, or nil.
func (s *archive) find(number int) *entry {
	if i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.Number == number }); i >= 0 {
		return s.entries[i]
	}
	return nil
}

// identify returns the entry of a model that a resumed run has loaded, or nil.
func (s *archive) identify(m *ensemble.Model) *entry {
	if len(s.entries) == 0 {
		return nil
	}
	data, err := m.Encode()
	sum := crc32.ChecksumIEEE(data)
	for _, e := range slices.Backward(slices.Concat(s.entries, []*entry{s.inUse})) {
		if err == nil && e != nil && e.checksum == sum {
			return e
		}
	}
	return nil
}

// recall takes up the folder's index. Numbers is the last that the events name.
func (s *archive) recall(numbers int) {
	dir := s.journal.dir
	index, err := rundir.ReadModels(dir.Path(""))
	if err != nil {
		s.journal.warn("the list of kept models is damaged, so it starts over", "error", err)
	}
	s.numbers, s.chosenAt, s.forecasts = numbers, index.ChosenAt, fromFolder(index.Forecasts)
	for _, m := range index.Models {
		if s.numbers = max(s.numbers, m.Number); dir.Has(rundir.KeptFile(m.Number)) {
			s.entries = append(s.entries, &entry{Model: m, scores: fromFolder(m.Scores), path: dir.Path(rundir.KeptFile(m.Number)), checksum: m.Checksum})
		}
	}
	s.inUse, s.proposed = s.find(index.InUse), s.find(index.Proposed)
}

// save has the backlog bring the folder up to date. Unless it is to keep the
// models, it writes only the one in use, and the scores.
func (s *archive) save(keep bool) {
	dir := s.journal.dir
	if s.unsaved = s.unsaved && !keep; dir == nil {
		return
	}
	index := rundir.Index{ChosenAt: s.chosenAt, Forecasts: toFolder(s.forecasts)}
	entries, inUse := slices.Clone(s.entries), s.inUse
	if !keep {
		entries = slices.DeleteFunc(entries, func(e *entry) bool { return !e.filed() })
	}
	for _, e := range entries {
		m := e.Model
		m.Scores = toFolder(e.scores)
		if index.Models = append(index.Models, m); e == inUse {
			index.InUse = e.Number
		} else if e == s.proposed {
			index.Proposed = e.Number
		}
	}
	s.journal.backlog.add(func() (err error) {
		for i, e := range entries {
			if index.Models[i].Checksum, err = e.file(dir); err != nil {
				return err
			}
		}
		if inUse != nil && inUse != s.published {
			data, err := inUse.encode()
			if err == nil {
				err = dir.Replace(rundir.ModelFile, data)
			}
			if err != nil {
				return err
			}
			s.published = inUse
		}
		if len(index.Models)+len(index.Forecasts) == 0 {
			return nil
		}
		return dir.SetModels(index)
	})
}

func (e *entry) held() (*ensemble.Model, string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.model, e.path
}

func (e *entry) filed() bool {
	_, path := e.held()
	return path != ""
}

func (e *entry) encode() ([]byte, error) {
	m, path := e.held()
	if path == "" {
		return m.Encode()
	}
	return os.ReadFile(path)
}

// file gives the model a file, unless it has one, and frees its memory.
func (e *entry) file(dir *rundir.Dir) (checksum uint32, err error) {
	if e.filed() {
		return e.checksum, nil
	}
	data, err := e.encode()
	if err == nil {
		err = dir.Replace(rundir.KeptFile(e.Number), data)
	}
	if err != nil {
		return 0, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.model, e.path, e.checksum = nil, dir.Path(rundir.KeptFile(e.Number)), crc32.ChecksumIEEE(data)
	return e.checksum, nil
}

// unload frees the model's memory, if it has a file.
func (e *entry) unload() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.path != "" {
		e.model = nil
	}
}

// load returns the model, which stays in memory until unload.
func (e *entry) load() (m *ensemble.Model, err error) {
	m, path := e.held()
	if m != nil {
		return m, nil
	}
	if m, err = ensemble.Load(path); err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.model = m
	return m, nil
}

func toFolder(scores []Score) (all []rundir.Score) {
	for _, s := range scores {
		all = append(all, rundir.Score(s))
	}
	return all
}

func fromFolder(scores []rundir.Score) (all []Score) {
	for _, s := range scores {
		all = append(all, Score(s))
	}
	return all
}
