// Package pool runs the tasks of a job on several cores, with no allocation
// and little delay between jobs that follow each other closely.
package pool

import (
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long an idle worker spins before it sleeps. It bridges the
// gap between planner iterations, and is nothing beside a slow plant's period.
const patience = 200 * time.Microsecond

// A Job is a set of numbered tasks. No two tasks run at once on one worker, so
// the worker's number may index scratch space; results must not depend on it.
type Job interface {
	Run(worker, task int)
}

// Func makes a Job of a function.
type Func func(worker, task int)

// Run calls f.
func (f Func) Run(worker, task int) { f(worker, task) }

// A Pool runs one job at a time. The caller of Do is worker 0; the other
// workers end when the Pool is collected.
type Pool struct {
	crew *crew
}

type crew struct {
	workers  int
	patience time.Duration
	wake     chan struct{}
	finished chan struct{}

	job        Job
	tasks      int
	unclaimed  atomic.Int64
	unfinished atomic.Int64
}

// New returns a pool of so many workers, or of one a core for 0. GOMAXPROCS
// follows a container's CPU limit, and so does the pool. Go keeps it at two or
// more, so under a limit of one core the program must lower it, as cmd/wary does.
func New(workers int) *Pool {
	cores := runtime.GOMAXPROCS(0)
	if workers <= 0 {
		workers = cores
	}
	c := &crew{workers: workers, wake: make(chan struct{}, workers-1), finished: make(chan struct{}, 1)}
	if workers <= cores { // otherwise a spinning worker would keep out a working one
		c.patience = patience
	}
	for worker := 1; worker < workers; worker++ {
		go c.serve(worker)
	}
	p := &Pool{c}
	runtime.AddCleanup(p, func(wake chan struct{}) { close(wake) }, c.wake)
	return p
}

// Private returns n values for one worker to write often. The room on either
// side keeps other cores' prefetching from taking their cache lines away.
func Private[T any](n int) []T {
	const room = 64
	return make([]T, room+n+room)[room:][:n:n]
}

// Workers returns the number of workers.
func (p *Pool) Workers() int { return p.crew.workers }

// Do starts the tasks in order and returns when all have finished. It never
// waits for a worker to wake: what the others do not claim, the caller does.
func (p *Pool) Do(tasks int, job Job) {
	c := p.crew
	c.job, c.tasks = job, tasks
	c.unfinished.Store(int64(tasks))
	c.unclaimed.Store(int64(tasks))
	for range min(tasks, c.workers) - 1 {
		signal(c.wake)
	}
	c.work(0)
	for !c.await(&c.unfinished, false) {
		<-c.finished
	}
	c.job = nil
	runtime.KeepAlive(p)
}

func (c *crew) serve(worker int) {
	for range c.wake {
		for c.await(&c.unclaimed, true) {
			c.work(worker)
		}
	}
}

// work claims tasks until none is left. The job is read only after a claim,
// which keeps Do from returning and replacing it.
func (c *crew) work(worker int) {
	for {
		left := c.unclaimed.Load()
		if left == 0 {
			return
		}
		if c.unclaimed.CompareAndSwap(left, left-1) {
			c.job.Run(worker, c.tasks-int(left))
			if c.unfinished.Add(-1) == 0 && worker != 0 {
				signal(c.finished)
			}
		}
	}
}

// await spins until count is positive, or zero, and reports whether that
// happened before its patience ran out.
func (c *crew) await(count *atomic.Int64, positive bool) bool {
	for start := time.Now(); count.Load() > 0 != positive; {
		if time.Since(start) >= c.patience {
			return false
		}
	}
	return true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
