// Package bus controls a plant through a PLC's field bus. It keeps the period,
// and passes each period's readings to the same step that HTTP does.
// docs/buses.md describes it for users.
package bus

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/app/bus/modbus"
	"github.com/wary/wary/internal/app/bus/mqtt"
	"github.com/wary/wary/internal/app/bus/opcua"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

const shortestPeriod = time.Millisecond

var drivers = map[string]func(*driver.Config, []driver.Tag) (*driver.Driver, error){
	"modbus": modbus.New, "modbus+rtu": modbus.New, "mqtt": mqtt.New, "mqtts": mqtt.New, "opc.tcp": opcua.New,
}

// none is the index of a tag that the problem does not give.
const none = -1

// A Bus is a problem's variables, tied to the tags of one server.
type Bus struct {
	driver  *driver.Driver
	problem *problem.Problem
	config  *driver.Config
	tags    []driver.Tag
	signals []signal // [tag]

	types atomic.Pointer[[]driver.Type] // [tag], as last known

	// The tags' indices, by variable.
	states, disturbances, setpoints, commands, applied []int
	heartbeat, permit, counter                         int
}

// A signal converts a tag's raw numbers.
type signal struct {
	scale, offset float64
	unit          string
}

func (s signal) value(raw float64) float64 { return raw*s.scale + s.offset }
func (s signal) raw(value float64) float64 { return (value - s.offset) / s.scale }

// New checks all that can be checked of a completed problem's bus without a
// connection.
func New(p *problem.Problem) (*Bus, error) {
	if p.Bus.URL == "" {
		return nil, bad.Input(`the problem has no [bus]; add one with a url, such as "modbus://192.168.0.10:502"`)
	}
	config, err := driver.NewConfig(p)
	if err != nil {
		return nil, err
	}
	if config.Period < shortestPeriod {
		return nil, bad.Input("step: with a [bus], wary keeps the time, so it needs the seconds between decisions, of %g or more", shortestPeriod.Seconds())
	}
	b := &Bus{problem: p, config: config}
	if err := b.tie(); err != nil {
		return nil, err
	}
	if b.driver, err = drivers[config.Server.Scheme](config, b.tags); err != nil {
		return nil, err
	}
	b.types.Store(&b.driver.Types)
	return b, b.Admit(p)
}

// tie lists the tags, and names every variable that lacks one.
func (b *Bus) tie() error {
	p := b.problem
	var lacking []error
	variable := func(group, name, unit string, t problem.Tag, use driver.Use, needed bool) int {
		key := group + "." + name + ".tag"
		if t.Address == "" && needed {
			lacking = append(lacking, bad.Input("%s is missing: with a [bus], this variable has no other source", key))
		}
		return b.add(driver.Tag{Key: key, Address: t.Address, Use: use, Written: group == "action"}, t, unit)
	}
	// The counter is read first, so that it vouches for all that is read after it.
	b.counter = b.add(driver.Tag{Key: "bus.counter", Address: p.Bus.Counter}, problem.Tag{}, "")
	for _, s := range p.States {
		switch {
		case s.Measured == problem.Never:
			b.states = append(b.states, none)
		case s.Estimated():
			b.states = append(b.states, variable("state", s.Name, s.Unit, s.Tag, driver.Sparse, true))
		default:
			b.states = append(b.states, variable("state", s.Name, s.Unit, s.Tag, driver.Sampled, true))
		}
	}
	for _, a := range p.Actions {
		command := variable("action", a.Name, a.Unit, a.Tag, driver.Optional, true)
		applied := command
		if a.Readback != "" && a.Readback != a.Tag.Address && command != none {
			b.tags[command].Use = driver.Unread
			applied = b.add(driver.Tag{Key: "action." + a.Name + ".readback", Address: a.Readback}, a.Tag, a.Unit)
		}
		b.commands, b.applied = append(b.commands, command), append(b.applied, applied)
	}
	for _, d := range p.Disturbances {
		_, given := d.At(0)
		b.disturbances = append(b.disturbances, variable("disturbance", d.Name, d.Unit, d.Tag, driver.Sampled, !given))
	}
	for _, s := range p.Setpoints {
		_, given := s.At(0)
		b.setpoints = append(b.setpoints, variable("setpoint", s.Name, s.Unit, s.Tag, driver.Standing, !given))
	}
	b.permit = b.add(driver.Tag{Key: "bus.permit", Address: p.Bus.Permit}, problem.Tag{}, "")
	b.heartbeat = b.add(driver.Tag{Key: "bus.heartbeat", Address: p.Bus.Heartbeat, Use: driver.Unread, Written: true}, problem.Tag{}, "")
	return errors.Join(lacking...)
}

func (b *Bus) add(t driver.Tag, scaling problem.Tag, unit string) int {
	if t.Address == "" {
		return none
	}
	if scaling.Scale == 0 {
		scaling.Scale = 1
	}
	b.tags, b.signals = append(b.tags, t), append(b.signals, signal{scaling.Scale, scaling.Offset, unit})
	return len(b.tags) - 1
}

// value returns a reading in the user's units, or why there is none.
func (b *Bus) value(tag int, r driver.Reading) (float64, error) {
	if r.Err != nil {
		return math.NaN(), r.Err
	}
	if v := b.signals[tag].value(r.Value); math.Abs(v) <= ensemble.MaxValue {
		return v, nil
	}
	return math.NaN(), fmt.Errorf("%w: it reads %g", driver.ErrNoValue, r.Value)
}

// fatal reports whether a tag's failure to give a value leaves no step to take.
func fatal(t driver.Tag, err error) bool {
	return t.Needed() || t.Use == driver.Sparse && !errors.Is(err, driver.ErrNoValue)
}

// observation returns what some readings say, or names one that it cannot do without.
func (b *Bus) observation(readings []driver.Reading) (plant.Observation, error) {
	values := make([]float64, len(readings))
	for i, t := range b.tags {
		var err error
		if values[i], err = b.value(i, readings[i]); err != nil && fatal(t, err) {
			return plant.Observation{}, fmt.Errorf("%s (%s): %w", t.Key, t.Address, err)
		}
	}
	pick := func(tags []int) []float64 {
		picked := make([]float64, len(tags))
		for i, tag := range tags {
			if picked[i] = math.NaN(); tag != none {
				picked[i] = values[tag]
			}
		}
		return picked
	}
	lists := func(tags []int) [][]float64 {
		lists := make([][]float64, len(tags))
		for i, tag := range tags {
			if tag != none {
				lists[i] = values[tag : tag+1 : tag+1]
			}
		}
		return lists
	}
	return plant.Observation{
		State: pick(b.states), Applied: pick(b.applied), Disturbance: lists(b.disturbances), Setpoint: lists(b.setpoints),
		Withheld: b.permit != none && values[b.permit] == 0,
	}, nil
}
