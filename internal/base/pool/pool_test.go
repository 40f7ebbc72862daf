package pool

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestEveryTaskRunsOnce(t *testing.T) {
	for _, workers := range []int{0, 1, 2, 7} {
		p := New(workers)
		busy := make([]atomic.Bool, p.Workers())
		for job := range 300 {
			runs := make([]int, job%23)
			p.Do(len(runs), Func(func(worker, task int) {
				if busy[worker].Swap(true) {
					t.Errorf("worker %d has two tasks at once", worker)
				}
				runs[task]++
				busy[worker].Store(false)
			}))
			for task, n := range runs {
				if n != 1 {
					t.Fatalf("%d workers: task %d of %d ran %d times", workers, task, len(runs), n)
				}
			}
		}
	}
}

// Each task waits for all the others, so Do returns only if every worker wakes.
func TestWorkersRunTogether(t *testing.T) {
	const workers = 4
	p := New(workers)
	for range 20 {
		var arrived sync.WaitGroup
		var used atomic.Int32
		arrived.Add(workers)
		p.Do(workers, Func(func(worker, _ int) {
			used.Or(1 << worker)
			arrived.Done()
			arrived.Wait()
		}))
		if used.Load() != 1<<workers-1 {
			t.Fatalf("workers used: %04b", used.Load())
		}
	}
}

func TestDoAllocatesNothing(t *testing.T) {
	p, job := New(2), Func(func(_, _ int) {})
	if n := testing.AllocsPerRun(100, func() { p.Do(8, job) }); n != 0 {
		t.Errorf("%g allocations", n)
	}
}
