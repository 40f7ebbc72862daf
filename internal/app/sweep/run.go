package sweep

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
)

// Options say how one process does its share. The returns do not depend on them.
type Options struct {
	// Workers is the number of runs at a time. The default is one a core or,
	// since a plant.command may be a real rig, one in all.
	Workers int

	Cores int // for each run; default 1, or all where the runs take turns on a rig

	Shard Shard

	// Progress is called after each run, and Note with what the user should know
	// meanwhile. No two calls overlap.
	Progress func(Progress)
	Note     func(string)
}

// A Shard is part Index, from 0, of Count. The zero Shard is the whole sweep.
type Shard struct{ Index, Count int }

func (s Shard) holds(j job) bool { return s.Count == 0 || j.index%s.Count == s.Index }

// Progress tells of a run that has ended.
type Progress struct {
	Done, Total int // runs of the shard, those that had finished before included
	Label       string
	Seed        int
	Failure     string // the cause, if it failed
}

// Run is Create and then Continue.
func Run(ctx context.Context, dir string, s Spec, o Options) error {
	if err := Create(ctx, dir, s); err != nil {
		return err
	}
	return Continue(ctx, dir, o)
}

// Continue does the runs of a stored sweep that have not finished. A run that
// fails is not an error: Gather lists it, and the next Continue tries it again.
func Continue(ctx context.Context, dir string, o Options) error {
	m, err := open(dir)
	if err != nil {
		return err
	}
	r := &runner{Options: o, agent: wary.Options{Workers: cmp.Or(o.Cores, 1), TrueModel: m.TrueModel, Resume: true}}
	if m.Model != "" {
		if r.agent.Model, err = dynamics.Load(m.path(modelFile)); err != nil {
			return err
		}
	}
	if o.Workers == 0 && o.Shard.Count <= 1 && m.hasCommand() {
		lock, err := acquire(ctx, m.path(plantLock), false)
		if errors.Is(err, errBusy) {
			return bad.Input("another process is running the sweep in %s on its plant; if that is a simulator, give --workers", dir)
		} else if err != nil {
			return err
		}
		defer lock.Unlock()
		r.agent.Workers = o.Cores
	}
	if o.Workers == 0 && m.hasCommand() {
		r.Workers = 1
		r.note("The plant may be a real rig, so the runs take turns. If it is a simulator, give --workers.")
	}
	jobs := slices.DeleteFunc(m.jobs(), func(j job) bool { return !o.Shard.holds(j) })
	r.total = len(jobs)
	jobs = slices.DeleteFunc(jobs, job.finished)
	r.done = r.total - len(jobs)

	// Another process may die holding a run, so those are waited for, last.
	busy, err := r.all(ctx, jobs, false)
	if err == nil && len(busy) > 0 {
		r.note("Waiting for runs that another process has in hand.")
		_, err = r.all(ctx, busy, true)
	}
	return err
}

func (m *manifest) hasCommand() bool {
	return slices.ContainsFunc(m.Settings, func(s setting) bool { return s.problem.Plant.Command != nil })
}

// Pending cuts a sweep into at most limit shards, none of them empty. It returns
// their count, and the indexes of those that have runs left to do.
func Pending(dir string, limit int) (indexes []int, count int, err error) {
	m, err := open(dir)
	if err != nil {
		return nil, 0, err
	}
	jobs := m.jobs()
	count = min(len(jobs), limit)
	for _, j := range slices.DeleteFunc(jobs, job.finished) {
		indexes = append(indexes, j.index%count)
	}
	slices.Sort(indexes)
	return slices.Compact(indexes), count, nil
}

type runner struct {
	Options
	agent       wary.Options
	done, total int
}

func (r *runner) note(text string) {
	if r.Note != nil {
		r.Note(text)
	}
}

// all does the jobs, and returns those that another process holds.
func (r *runner) all(ctx context.Context, jobs []job, wait bool) (busy []job, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	queue := make(chan job, len(jobs))
	for _, j := range jobs {
		queue <- j
	}
	close(queue)
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range min(cmp.Or(r.Workers, runtime.GOMAXPROCS(0)), len(jobs)) {
		workers.Go(func() {
			for j := range queue {
				if ctx.Err() != nil {
					return
				}
				failure, trouble := j.do(ctx, r.agent, wait)
				mu.Lock()
				switch {
				case errors.Is(trouble, errBusy):
					busy = append(busy, j)
				case trouble != nil:
					err = cmp.Or(err, trouble)
					stop()
				default:
					if r.done++; r.Progress != nil {
						r.Progress(Progress{r.done, r.total, j.sweep.label(j.setting), j.seed, failure})
					}
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return busy, cmp.Or(err, ctx.Err())
}
