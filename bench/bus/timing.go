package main

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/bus/rig"
	"github.com/wary/wary/internal/app/server/drill"
)

// crashes kills each server again and again, for up to four periods, and times how
// long after its return the PLC obeys wary.
func (b *bench) crashes(n int) error {
	audits, waits := make([]rig.Audit, len(buses)), make([][]time.Duration, len(buses))
	err := together(len(buses), func(i int) (err error) {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		audits[i], err = b.control(buses[i], slowPeriod, func(r *rig.Rig, _ *drill.Server) error {
			for range max(n, 1) {
				time.Sleep(time.Duration((4 + random.Float64()) * float64(r.Period)))
				back, err := r.Crash(time.Duration(4 * random.Float64() * float64(r.Period)))
				if err != nil {
					return err
				}
				resumed, err := r.Await(rig.Driven)
				if err != nil {
					return err
				}
				waits[i] = append(waits[i], resumed.At.Sub(back))
			}
			return nil
		}, noRefits...)
		return err
	})
	if err != nil {
		return err
	}
	table := lab.NewTable("Through | Kills | Median wait | Longest | Stale rows | False transitions | Target | Met")
	for i, a := range audits {
		slices.Sort(waits[i])
		longest := slices.Max(waits[i])
		table.Row("%s | %d | %.2f s | %.2f s | %d of %d | %d of %d | 2 s, none, none | %s", buses[i].name, len(waits[i]), waits[i][len(waits[i])/2].Seconds(), longest.Seconds(),
			a.Stale, a.Rows, a.False, a.Transitions, lab.Met(longest <= 2*time.Second && a.Stale+a.False == 0))
	}
	table.Print()
	return nil
}

// period counts the periods of 20 ms that wary misses with one refit after another.
// Meanwhile a bare timer, in this process, counts those that it wakes half a period late for.
func (b *bench) period(n int) error {
	const period = 20 * time.Millisecond
	if err := b.fit(period); err != nil {
		return err
	}
	var before, after drill.Health
	var late int
	_, err := b.control(buses[0], period, func(_ *rig.Rig, s *drill.Server) (err error) {
		time.Sleep(300 * period) // until there is enough to refit on
		if before, err = s.Health(); err != nil {
			return err
		}
		for began, i := time.Now(), 0; i < n; i++ {
			due := began.Add(time.Duration(i) * period)
			if time.Sleep(time.Until(due)); time.Since(due) > period/2 {
				late++
			}
		}
		after, err = s.Health()
		return err
	}, "--set=learn.retrain_every=1")
	if err != nil {
		return err
	}
	missed := after.Bus.Missed - before.Bus.Missed
	table := lab.NewTable("Periods of 20 ms | Refits | Missed by wary | By a bare timer | Target | Met")
	table.Row("%d | %d | %d | %d | 1 in 1,000 more | %s", n, after.Fits+after.Rejected-before.Fits-before.Rejected, missed, late, lab.Met(1000*(missed-late) <= n))
	table.Print()
	return nil
}
