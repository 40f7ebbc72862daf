package rig

import (
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wary/wary/examples/plc/oven"
)

// Tags says where a PLC's values are on a bus.
type Tags struct {
	T, Load, Target, Power, Permit, Counter, Command, Heartbeat string

	Scale float64 // of Power and Command
}

// TagsFor returns the tags for a kind of server.
func TagsFor(kind string) Tags {
	switch kind {
	case MQTT:
		return Tags{"oven#T", "oven#load", "oven#target", "oven#Q", "oven#permit", "oven#scan", "wary/Q", "wary/beat", 1}
	case OPCUA:
		return Tags{
			"ns=2;s=T:Float", "ns=2;s=load:Double", "ns=2;s=target:Int16", "ns=2;s=power:Float", "ns=2;s=permit:Boolean",
			"ns=2;s=scan:UInt32", "ns=2;s=Q:Float", "ns=2;s=beat:Int16", 1,
		}
	}
	return Tags{
		"input:2:float32", "input:4:float32:cdab", "input:6:int16", "input:7:uint16", "input:8:uint16",
		"input:0:uint32", "holding:0:uint16", "holding:100:uint16", 0.01,
	}
}

// All lists the tags.
func (t Tags) All() []string {
	return []string{t.T, t.Load, t.Target, t.Power, t.Permit, t.Counter, t.Command, t.Heartbeat}
}

// Problem is oven.toml, which [Rig.Flags] ties to a bus.
//
//go:embed oven.toml
var Problem []byte

// A Rig runs the oven and its PLC in real time, and copies their values to and from a server.
type Rig struct {
	Tags
	Period time.Duration

	server Server
	every  int // scans between copies to the server
	stop   func() error

	mu      sync.Mutex
	plc     *oven.PLC
	down    bool
	crashes int
	scans   []Scan
}

// A Scan is the PLC as one of its scans began.
type Scan struct {
	oven.PLC
	At      time.Time
	Crashes int // of the server, so far
}

// Start sets a rig going. One that is paced sends its values once a period, and
// not at every scan.
func Start(s Server, tags Tags, period time.Duration, paced bool) *Rig {
	r := &Rig{Tags: tags, Period: period, server: s, every: 1, plc: oven.New()}
	if paced {
		r.every = oven.Scans
	}
	quit, ended := make(chan struct{}), make(chan error, 1)
	r.stop = sync.OnceValue(func() error { close(quit); return <-ended })
	go func() {
		for due := time.Now(); ; due = due.Add(period / oven.Scans) {
			select {
			case <-quit:
				ended <- nil
				return
			case <-time.After(time.Until(due)):
			}
			if err := r.scan(); err != nil {
				ended <- err
				return
			}
		}
	}()
	return r
}

func (r *Rig) scan() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.plc
	r.scans = append(r.scans, Scan{*p, time.Now(), r.crashes})
	if !r.down {
		var set map[string]any
		if p.Counter%r.every == 0 {
			set = map[string]any{r.T: p.T, r.Load: p.Load, r.Target: p.Target, r.Power: p.Power / r.Scale, r.Permit: p.Permit, r.Counter: p.Counter}
		}
		got, err := r.server.Exchange(set, r.Heartbeat, r.Command)
		if err != nil {
			return err
		}
		p.Heartbeat, p.Command = int(got[0]), got[1]*r.Scale
	}
	p.Scan()
	return nil
}

// Stop ends the simulation, and returns any error that ended it before.
func (r *Rig) Stop() error { return r.stop() }

// Flags returns those that tie oven.toml to the rig.
func (r *Rig) Flags() (flags []string) {
	for key, value := range map[string]any{
		"step": r.Period.Seconds(), "bus.url": r.server.URL(), "bus.heartbeat": r.Heartbeat, "bus.permit": r.Permit, "bus.counter": r.Counter,
		"state.T.tag": r.T, "disturbance.load.tag": r.Load, "setpoint.target.tag": r.Target, "setpoint.scan.tag": r.Counter,
		"action.Q.tag": r.Command, "action.Q.readback": r.Power, "action.Q.scale": r.Scale,
	} {
		flags = append(flags, fmt.Sprintf("--set=%s=%#v", key, value))
	}
	if s, ok := r.server.(*script); ok && s.serial {
		flags = append(flags, "--set=bus.parity=none", "--set=bus.baud=115200")
	}
	return flags
}

// Allow gives or withdraws the operator's permission.
func (r *Rig) Allow(permit bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plc.Permit = permit
}

// Crash kills the server and starts it again, while the oven runs on. It returns
// the time at which the server was back.
func (r *Rig) Crash(down time.Duration) (time.Time, error) {
	r.setDown(true)
	if err := r.server.Kill(); err != nil {
		return time.Time{}, err
	}
	time.Sleep(down)
	if err := r.server.Start(); err != nil {
		return time.Time{}, err
	}
	defer r.setDown(false)
	return time.Now(), nil
}

func (r *Rig) setDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down = down; down {
		r.crashes++
	}
}

// Scans returns those so far. The index is the PLC's counter.
func (r *Rig) Scans() []Scan {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.scans)
}

// Await returns the first scan to come that meets a condition, or gives up after 20 s.
func (r *Rig) Await(met func(Scan) bool) (Scan, error) {
	for next, began := len(r.Scans())+1, time.Now(); time.Since(began) < 20*time.Second; time.Sleep(r.Period / 4) {
		for scans := r.Scans(); next < len(scans); next++ {
			if met(scans[next]) {
				return scans[next], nil
			}
		}
	}
	return Scan{}, errors.New("the PLC did not come to the awaited state")
}

// Driven reports whether wary's command is in force.
func Driven(s Scan) bool { return s.Remote }
