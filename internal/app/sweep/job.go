package sweep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
)

var errBusy = errors.New("another process holds the lock")

// A job is one seed of one setting.
type job struct {
	sweep   *manifest
	setting *setting
	seed    int
	name    string // of the run's folder, within the sweep's
	index   int    // counts seeds fastest, so that every shard gets its share of a slow setting
}

func (m *manifest) job(setting, seed int) job {
	return job{
		sweep: m, setting: &m.Settings[setting], seed: seed,
		name:  filepath.Join(fmt.Sprint("setting-", setting), fmt.Sprint("seed-", seed)),
		index: setting*(m.To-m.From) + seed - m.From,
	}
}

// jobs lists the runs seed by seed, so that half a sweep compares every setting
// and a rig's drift falls on all of them alike.
func (m *manifest) jobs() (all []job) {
	for seed := m.From; seed < m.To; seed++ {
		for i := range m.Settings {
			all = append(all, m.job(i, seed))
		}
	}
	return all
}

func (j job) dir() string { return j.sweep.path(j.name) }

// episodes returns the run's episodes, and whether they reach its end. No other
// mark says that a run has finished, so no kill can fall between the two.
func (j job) episodes() (_ []wary.Episode, finished bool, _ error) {
	episodes, err := rundir.Episodes[wary.Episode](j.dir())
	steps := j.setting.problem.Learn.Steps
	for i, e := range episodes {
		if e.Policy == wary.Planner && e.Number == j.setting.Episodes || steps > 0 && e.TotalSteps >= steps {
			return episodes[:i+1], true, nil
		}
	}
	return episodes, false, err
}

func (j job) finished() bool {
	_, finished, _ := j.episodes()
	return finished
}

// do claims the run and carries it out. An error is the sweep's, and a failure
// the run's alone.
func (j job) do(ctx context.Context, o wary.Options, wait bool) (failure string, err error) {
	if err := os.MkdirAll(filepath.Dir(j.dir()), 0o755); err != nil {
		return "", err
	}
	// The claim lies beside the run's folder, so that it outlasts clearing that.
	claim, err := acquire(ctx, filepath.Join(filepath.Dir(j.dir()), fmt.Sprintf(".seed-%d.lock", j.seed)), wait)
	if err != nil {
		return "", err
	}
	defer claim.Unlock()
	if exists(j.dir()) {
		lock, err := acquire(ctx, filepath.Join(j.dir(), rundir.LockFile), wait)
		if err != nil {
			return "", err
		}
		if err := lock.Unlock(); err != nil || j.finished() {
			return "", err
		}
		if err := j.clear(); err != nil {
			return "", err
		}
	}
	if err := os.Mkdir(j.dir(), 0o755); err != nil {
		return "", err
	}

	o.Seed, o.Dir = uint64(j.seed), j.dir()
	o.Logger = slog.New(slog.DiscardHandler) // the agent keeps its warnings in the folder
	switch cause := j.control(ctx, o); {
	case cause == nil:
	case j.finished():
		err = rundir.Warn(j.dir(), cause.Error())
	case ctx.Err() != nil:
		return "", cause
	default:
		failure = cause.Error()
		err = disk.Replace(filepath.Join(j.dir(), failureFile), []byte(failure+"\n"))
	}
	return failure, err
}

// clear makes way for a fresh start. Resuming would learn from the episode that
// was cut short, and so give other returns than an unbroken run. Trials of what
// may be a real rig are kept.
func (j job) clear() error {
	if j.setting.problem.Plant.Command == nil {
		return os.RemoveAll(j.dir())
	}
	for attempt := 1; ; attempt++ {
		aside := filepath.Join(j.sweep.path(unfinishedDir), fmt.Sprint(j.name, ".", attempt))
		if exists(aside) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(aside), 0o755); err != nil {
			return err
		}
		return os.Rename(j.dir(), aside)
	}
}

func (j job) control(ctx context.Context, o wary.Options) (err error) {
	conn, err := plant.Open(ctx, j.setting.problem)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	agent, err := wary.New(conn.Problem(), o)
	if err != nil {
		return err
	}
	for _, err = range agent.Run(ctx, conn, j.setting.Episodes) {
	}
	return errors.Join(err, agent.Close())
}
