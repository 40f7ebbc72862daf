package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/examples/plc/oven"
	"github.com/wary/wary/internal/app/bus/rig"
	"github.com/wary/wary/internal/app/server/drill"
)

const (
	slowPeriod = 100 * time.Millisecond

	// In five rounds of the four targets, each change falls once in each fifth of a
	// period. So no route gains by happening to read just after the changes.
	from, to = oven.Dwell, 21 * oven.Dwell
)

// tracking compares the error through each bus with that through HTTP.
func (b *bench) tracking() error {
	errs := make([]float64, len(buses)+1)
	err := together(len(errs), func(i int) (err error) {
		watch := func(r *rig.Rig, _ *drill.Server) error { errs[i] = rmsError(r); return nil }
		if i == len(buses) {
			return b.overHTTP(watch)
		}
		_, err = b.control(buses[i], slowPeriod, watch, noRefits...)
		return err
	})
	if err != nil {
		return err
	}
	table, reference := lab.NewTable("Through | RMS error | Over HTTP's | Target | Met"), errs[len(buses)]
	table.Row("HTTP | %.3f | | | ", reference)
	for i, via := range buses {
		table.Row("%s | %.3f | %.3f | within 5%% | %s", via.name, errs[i], errs[i]/reference, lab.Met(math.Abs(errs[i]/reference-1) <= 0.05))
	}
	table.Row("The PLC's own PI | %.3f | | | ", piError())
	table.Print()
	return nil
}

func rmsError(r *rig.Rig) float64 {
	time.Sleep(time.Duration(to-len(r.Scans())) * r.Period / oven.Scans)
	for len(r.Scans()) < to {
		if _, err := r.Await(func(rig.Scan) bool { return true }); err != nil {
			return math.NaN()
		}
	}
	var sum float64
	for _, s := range r.Scans()[from:to] {
		sum += math.Pow(s.T-s.Target, 2)
	}
	return math.Sqrt(sum / (to - from))
}

func piError() float64 {
	var sum float64
	for p := oven.New(); p.Counter < to; p.Scan() {
		if p.Counter >= from {
			sum += math.Pow(p.T-p.Target, 2)
		}
	}
	return math.Sqrt(sum / (to - from))
}

// overHTTP runs the same PLC, with a program that posts its values once a period.
func (b *bench) overHTTP(watch func(*rig.Rig, *drill.Server) error) error {
	s, _, err := b.serve(append(noRefits, fmt.Sprint("--set=step=", slowPeriod.Seconds()))...)
	if err != nil {
		return err
	}
	m := &memory{values: map[string]any{}}
	r := rig.Start(m, rig.TagsFor(rig.Modbus), slowPeriod, false)
	quit, ended := make(chan struct{}), make(chan error)
	go func() {
		time.Sleep(slowPeriod / oven.Scans / 2) // between two scans, as a bus is on average
		var err error
		for seq, ticks := 0, time.Tick(slowPeriod); ; seq++ {
			select {
			case <-ticks:
				err = errors.Join(err, m.post(s.URL, r, seq))
			case <-quit:
				ended <- err
				return
			}
		}
	}()
	err = watch(r, s)
	close(quit)
	err = errors.Join(err, <-ended, r.Stop())
	_, stopped := s.Stop()
	return errors.Join(err, stopped)
}

// A memory stands in for a bus's server.
type memory struct {
	rig.Server
	sync.Mutex
	values map[string]any
}

func (m *memory) Exchange(set map[string]any, get ...string) ([]float64, error) {
	m.Lock()
	defer m.Unlock()
	maps.Copy(m.values, set)
	got := make([]float64, len(get))
	for i, tag := range get {
		got[i], _ = m.values[tag].(float64)
	}
	return got, nil
}

func (m *memory) post(url string, r *rig.Rig, seq int) error {
	v, _ := m.Exchange(nil, r.T, r.Load, r.Target, r.Power)
	response, err := http.Post(url+"/v1/step", "application/json", strings.NewReader(fmt.Sprintf(
		`{"seq": %d, "state": {"T": %v}, "disturbance": {"load": %v}, "setpoint": {"target": %v, "scan": 0}, "applied": {"Q": %v}}`, seq, v[0], v[1], v[2], v[3]*r.Scale)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply drill.Reply
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.Error != "" {
		return fmt.Errorf("step %d: %v %s", seq, err, reply.Error)
	}
	_, err = m.Exchange(map[string]any{r.Command: reply.Action["Q"] / r.Scale, r.Heartbeat: float64(257 + seq%255)})
	return err
}
