package bus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A Controller makes the decisions. The server is one.
type Controller interface {
	// Step returns a value for each action, which is NaN
	// where wary is not to drive it, and the settings that it decided by.
	Step(ctx context.Context, o plant.Observation) ([]float64, *problem.Problem, error)
	LastSeq() (int64, bool)
	// ShowBus is told how each period went, and how many so far had no step.
	ShowBus(status rundir.BusStatus, message string, missed int64)
}

const (
	retry     = 500 * time.Millisecond // between tries to connect
	keepAlive = 2 * time.Second        // between requests, at most
	watchdog  = 3                      // periods for which a command stands, with no heartbeat to say that it is old
)

// A loop keeps the period. While all is well, steps lie on a grid of periods. Any
// trouble makes a gap of at least one period, after which the first good readings
// start a new grid.
type loop struct {
	*Bus
	controller Controller
	period     time.Duration
	link       *link // nil while there is no connection

	due, last time.Time // of the next step, and of the last, if there was one
	broken    bool      // there has been trouble since the last step
	seq       int64
	missed    int64
	results   map[int]float64 // of each sparse tag, the last that it held

	settings *problem.Problem // of the last decision
	withheld bool             // the PLC's permission, at the last decision
	driving  []bool           // [action], at the last write
	written  time.Time
	beats    int
}

// Run controls the plant until ctx ends, and then hands it back to the PLC.
func (b *Bus) Run(ctx context.Context, c Controller) error {
	l := &loop{
		Bus: b, controller: c, period: b.config.Period, broken: true, results: map[int]float64{},
		settings: b.problem, driving: make([]bool, len(b.commands)),
	}
	if last, ok := c.LastSeq(); ok {
		l.seq = last + 1 // the time tells the agent how long wary was away
	}
	for ctx.Err() == nil {
		began := time.Now()
		if status, err := l.turn(ctx); ctx.Err() == nil && status != "" {
			l.settle(ctx, began, status, err)
		}
	}
	defer l.disconnect()
	if err := l.release(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("the plant may still hold wary's last action: %w", err)
	}
	return nil
}

// turn does the next thing that there is to do. The status is empty if there is no news.
func (l *loop) turn(ctx context.Context) (rundir.BusStatus, error) {
	switch {
	case l.link == nil:
		return l.reconnect(ctx)
	case time.Until(l.due) > keepAlive:
		if sleep(ctx, time.Now().Add(keepAlive/2)) {
			if err := l.link.Ping(ctx); err != nil {
				return rundir.BusDisconnected, l.lost(err)
			}
		}
	case !sleep(ctx, l.due):
	case !l.broken && time.Since(l.due) > l.period/2:
		l.due = l.due.Add(l.period)
	default:
		return l.step(ctx)
	}
	return "", nil
}

func (l *loop) reconnect(ctx context.Context) (status rundir.BusStatus, err error) {
	if l.link, err = l.connect(ctx); err == nil {
		err = l.Admit(l.settings) // only now may the tags' types be known
	}
	if err != nil {
		return rundir.BusDisconnected, err
	}
	return "", nil
}

// step reads, decides and writes.
func (l *loop) step(ctx context.Context) (rundir.BusStatus, error) {
	by := l.due.Add(l.period / 2)
	if l.broken { // there is time for two messages, between which the counter moves
		by = time.Now().Add(l.period * 9 / 4)
	}
	sample, err := l.link.read(ctx, by)
	if err != nil {
		return rundir.BusDisconnected, err
	}
	o, err := l.observation(l.link.readings)
	if err != nil {
		return rundir.BusMissing, err
	}
	if time.Since(sample.At) > l.period*5/4 || time.Since(by) > l.period/2 {
		return rundir.BusLate, errors.New("the readings took more than a period to come")
	}

	l.advance(sample)
	l.dropHeld(o.State)
	o.Seq, o.Time = new(l.seq), new(float64(sample.At.UnixMicro())/1e6)
	commands, settings, err := l.controller.Step(ctx, o)
	if err != nil {
		return rundir.BusFailed, err
	}
	if l.settings, l.withheld = settings, o.Withheld; time.Since(sample.At) > 2*l.period {
		return rundir.BusLate, errors.New("the decision came two periods after its readings, and was dropped")
	}
	if err := l.write(ctx, commands, o.Applied); errors.Is(err, driver.ErrRefused) {
		return rundir.BusRefused, err
	} else if err != nil {
		return rundir.BusDisconnected, l.lost(err)
	}
	return rundir.BusOK, nil
}

// advance gives a step its place in time, and its number.
func (l *loop) advance(sample driver.Sample) {
	at, least := l.due, int64(1)
	if l.broken {
		at, least = sample.At, 2
	} else if sample.Paced {
		at = sample.At
	}
	if !l.last.IsZero() {
		periods := max(int64(math.Round(float64(at.Sub(l.last))/float64(l.period))), least)
		l.seq, l.missed = l.seq+periods, l.missed+periods-1
	}
	l.last, l.broken = at, false
}

// dropHeld leaves out the reading of a state that is measured only sometimes, unless it
// is new. A register holds an analyser's last result, and a gateway repeats it.
func (l *loop) dropHeld(state []float64) {
	for i, tag := range l.states {
		if tag == none || l.tags[tag].Use != driver.Sparse {
			continue
		}
		last, watched := l.results[tag]
		if !watched || !math.IsNaN(state[i]) {
			l.results[tag] = state[i]
		}
		if !watched || state[i] == last {
			state[i] = math.NaN()
		}
	}
}

// settle reports how a turn went, and sets the time of the next step.
func (l *loop) settle(ctx context.Context, began time.Time, status rundir.BusStatus, err error) {
	message := "the bus is working"
	if err != nil {
		message = err.Error()
	} else if l.withheld {
		message += ", and bus.permit is 0, so wary only advises"
	}
	if err == nil || errors.Is(err, wary.ErrNoAction) { // the step is in the record
		// A period that began before the action was written would not show its effect.
		l.due = l.last.Add((time.Since(l.last)/l.period + 1) * l.period)
	} else {
		l.broken, l.due = true, slices.MaxFunc([]time.Time{l.last.Add(2 * l.period), began.Add(min(l.period, retry))}, time.Time.Compare)
	}
	l.controller.ShowBus(status, message, l.missed)
	switch {
	case status == rundir.BusDisconnected:
		l.disconnect()
		sleep(ctx, began.Add(retry))
	case err != nil && l.heartbeat == none && time.Since(l.written) >= watchdog*l.period:
		_ = l.release(ctx) // it is tried again at the next turn
	}
}

func (l *loop) disconnect() {
	if l.link != nil {
		l.link.Close()
		l.link = nil
	}
}

// write sends the commands that are not NaN and, once they are in, the heartbeat.
func (l *loop) write(ctx context.Context, commands, applied []float64) error {
	types := *l.types.Load()
	var values []driver.Value
	for i, tag := range l.commands {
		if l.driving[i] = !math.IsNaN(commands[i]); l.driving[i] {
			values = append(values, driver.Value{Tag: tag, Raw: round(&l.settings.Actions[i], l.signals[tag], types[tag], commands[i], applied[i])})
		}
	}
	if values != nil {
		if err := l.link.Write(ctx, values); err != nil {
			return err
		}
	}
	if l.written = time.Now(); l.heartbeat == none {
		return nil
	}
	l.beats++
	return l.link.Write(ctx, []driver.Value{{Tag: l.heartbeat, Raw: beatValue(types[l.heartbeat], l.beats, l.driving)}})
}

// release gives up the actions that wary drives. A heartbeat tells the PLC so, which
// can then take over smoothly. With none, they are left at their safe values.
func (l *loop) release(ctx context.Context) error {
	if !slices.Contains(l.driving, true) {
		return nil
	}
	if l.link == nil && l.heartbeat != none {
		return nil // the PLC sees the heartbeat stop
	}
	if l.link == nil {
		return fmt.Errorf("there is no connection to %s", l.config.URL)
	}
	types := *l.types.Load()
	var values []driver.Value
	for i, tag := range l.commands {
		if a := &l.settings.Actions[i]; l.heartbeat == none && l.driving[i] && a.Safe != nil {
			values = append(values, driver.Value{Tag: tag, Raw: round(a, l.signals[tag], types[tag], *a.Safe, math.NaN())})
		}
	}
	if l.heartbeat != none {
		values = append(values, driver.Value{Tag: l.heartbeat, Raw: beatValue(types[l.heartbeat], l.beats, nil)})
	}
	if values != nil {
		if err := l.link.deliver(ctx, values); err != nil {
			return err
		}
	}
	clear(l.driving)
	return nil
}
