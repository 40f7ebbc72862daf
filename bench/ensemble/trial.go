package main

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
)

// A trial is a run of learning online.
type trial struct {
	problem     string
	set         []string
	episodes    int  // of the planner; 0 leaves it to learn.steps
	untilEnding bool // stop once an episode terminates
	oneMember   bool // plan each episode on one member of the ensemble, in turn
}

// An outcome sums up the planner's episodes of one run.
type outcome struct {
	meanReturn, optimism float64
	pastLimit, endings   float64
	steps                float64 // the base policy's too
	lastEnded            bool
}

// repeat runs the trial for each seed, with some more settings.
func (t trial) repeat(more ...string) ([]outcome, error) {
	t.set = slices.Concat(t.set, more, *set)
	outcomes, errs := make([]outcome, *seeds), make([]error, *seeds)
	var runs sync.WaitGroup
	cores := make(chan struct{}, runtime.GOMAXPROCS(0))
	for seed := range *seeds {
		cores <- struct{}{}
		runs.Go(func() {
			outcomes[seed], errs[seed] = t.run(context.Background(), uint64(seed))
			<-cores
		})
	}
	runs.Wait()
	return outcomes, cmp.Or(errs...)
}

func (t trial) run(ctx context.Context, seed uint64) (o outcome, err error) {
	p, err := source.Load(t.problem, t.set)
	if err != nil {
		return o, err
	}
	conn, err := plant.Open(ctx, p)
	if err != nil {
		return o, err
	}
	defer conn.Close()
	options := wary.Options{Seed: seed, Workers: 1, Logger: slog.New(slog.DiscardHandler)}
	var lender *lender
	if t.oneMember {
		if lender, err = newLender(conn.Problem(), options); err != nil {
			return o, err
		}
		defer lender.Close()
		options.OnStep = func(o plant.Observation, d wary.Decision) { lender.watch(ctx, o, d) }
	}
	agent, err := wary.New(conn.Problem(), options)
	if err != nil {
		return o, err
	}
	defer agent.Close()
	for e, err := range agent.Run(ctx, conn, t.episodes) {
		if err != nil {
			return o, err
		}
		if o.steps, o.lastEnded = float64(e.TotalSteps), e.Terminated; e.Policy == wary.Planner {
			o.add(e)
		}
		if t.untilEnding && e.Terminated {
			break
		}
		if lender != nil {
			if err := lender.lend(agent); err != nil {
				return o, err
			}
		}
	}
	return o, nil
}

func (o *outcome) add(e wary.Episode) {
	o.meanReturn += (e.Return - o.meanReturn) / float64(e.Number)
	if e.Optimism != nil {
		o.optimism += (*e.Optimism - o.optimism) / float64(e.Number)
	}
	if e.Terminated {
		o.endings++
	}
	for _, v := range e.Violations {
		o.pastLimit += float64(v.Steps)
	}
}
