// Command process measures wary on the simulated process suite: whether its models
// are right about cause and effect, how well it controls beside tuned rivals, and
// how long a decision takes.
//
//	go run ./bench/process -cache DIR -python PYTHON
//	go run ./bench/process -only control -plants quad,cstr -seeds 1 -cache DIR
//	go run ./bench/process -only models -plants tuning -kinds dither,noisy -logs 2
//	go run ./bench/process -write DIR -plants cstr
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/input/process"
)

var (
	chosen   = lab.Only("control", "models", "timing")
	settings = lab.Settings()
	seeds    = flag.Int("seeds", 5, "run `N` seeds, from 0")
	folder   = flag.String("cache", "", "keep fitted models and rivals' results in this `folder`; empty its models/ when the fit changes")
	perSeed  = flag.Int("logs", 2, "with models: fit `N` of the kinds of log for each plant and seed, in rotation")
	python   = flag.String("python", "", "with timing: a `Python` with do-mpc, to compare with")
	out      = flag.String("write", "", "measure nothing, and write each plant's problem file and logs to this `folder`")
	verbose  = flag.Bool("v", false, "print each run as it ends")

	plants = process.All
	kinds  = []process.LogKind{process.Dither, process.Quiet, process.Setpoints, process.Noisy}
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == speakVerb {
		if err := speak(os.Args[2], os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
		return
	}
	flag.Func("plants", "run these alone: `NAME,...`, or a half: tuning or held-out", choosePlants)
	flag.Func("kinds", "with models: the kinds of log, `KIND,...` (default dither,quiet,setpoints,noisy; also open, both, together)", chooseKinds)
	lab.Main(run)
}

func run(scratch string) error {
	if *seeds < 1 || *perSeed < 1 {
		return errors.New("-seeds and -logs must be at least 1")
	}
	if *out != "" {
		return export(*out)
	}
	store := &cache{dir: cmp.Or(*folder, scratch), scratch: scratch}
	for _, part := range []struct {
		name string
		run  func(*cache) error
	}{{"control", control}, {"models", models}, {"timing", timing}} {
		if chosen(part.name) {
			if err := part.run(store); err != nil {
				return err
			}
		}
	}
	fmt.Printf("The plants are simulated. Seeds 0 to %d. Models fitted: %d; read from the cache: %d.\n", *seeds-1, store.fitted.Load(), store.reused.Load())
	return nil
}

func choosePlants(list string) error {
	plants = nil
	for name := range strings.SplitSeq(list, ",") {
		matches := func(p *process.Plant) bool { return name == p.Name || name == halfOf(p) }
		if !slices.ContainsFunc(process.All, matches) {
			return fmt.Errorf("there is no plant %q", name)
		}
		for _, p := range process.All {
			if matches(p) && !slices.Contains(plants, p) {
				plants = append(plants, p)
			}
		}
	}
	return nil
}

func chooseKinds(list string) error {
	kinds = nil
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(process.Quad.LogKinds(), process.LogKind(name)) { // it has every kind
			return fmt.Errorf("there is no kind of log %q", name)
		}
		kinds = append(kinds, process.LogKind(name))
	}
	return nil
}

var halves = []string{"tuning", "held-out"}

func halfOf(p *process.Plant) string {
	if p.HeldOut {
		return halves[1]
	}
	return halves[0]
}

// each does a job for each item, one to a core, which wastes less than sharing
// the cores within a job. It starts none after an error.
func each[T any](items []T, job func(T) error) error {
	var (
		jobs  sync.WaitGroup
		mutex sync.Mutex
		first error
	)
	next := func(err error) (item T, ok bool) {
		mutex.Lock()
		defer mutex.Unlock()
		if first = cmp.Or(first, err); first != nil || len(items) == 0 {
			return item, false
		}
		item, items = items[0], items[1:]
		return item, true
	}
	for range runtime.GOMAXPROCS(0) {
		jobs.Go(func() {
			for item, ok := next(nil); ok; {
				item, ok = next(job(item))
			}
		})
	}
	jobs.Wait()
	return first
}

func progress(format string, args ...any) {
	if *verbose {
		log.Printf(format, args...)
	}
}
