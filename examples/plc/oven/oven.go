// Package oven simulates an oven and the PLC that runs it. [PLC.control] is all
// that a real PLC must do to share a plant with wary.
package oven

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// Scans is how many times the PLC's program runs in one of wary's periods.
const Scans = 10

// Dwell is the scans for which each of the four targets stands. As on a real
// plant, they do not change in time with wary's periods.
const Dwell = 40*Scans + 3

// A PLC holds the values that are on the bus, and the oven behind them.
type PLC struct {
	// wary reads these.
	T, Load, Target float64
	Power           float64 // what the heater really gets, in %
	Permit          bool    // the operator's switch
	Counter         int     // of scans

	// wary writes these.
	Command   float64
	Heartbeat int

	Remote bool // wary's command is in force

	lastBeat, silence int
	integral, wiggle  float64
	element, air      float64
	noise             *rand.Rand
}

// New returns an oven that is warm, and under the PLC's own PI controller.
func New() *PLC {
	return &PLC{
		T: 120, Load: 1, Target: 120, Power: 50, Permit: true, integral: 50, element: 50, air: 120,
		noise: rand.New(rand.NewPCG(1, 2)),
	}
}

// Scan runs the program once, and lets that much time pass.
func (p *PLC) Scan() {
	p.control()
	p.simulate()
}

func (p *PLC) control() {
	// The watchdog: wary must have been heard within three periods, and claim the heater.
	if p.silence++; p.Heartbeat != p.lastBeat {
		p.lastBeat, p.silence = p.Heartbeat, 0
	}
	p.Remote = p.Permit && p.silence < 3*Scans && p.Heartbeat&256 != 0

	const gain, reset = 1.2, 18
	switch miss := p.Target - p.T; {
	case p.T > 200: // An interlock depends on nothing but the PLC.
		p.Power, p.Permit, p.Remote = 0, false, false
	case p.Remote: // The PI controller tracks the output, to take over without a bump.
		p.Power = percent(p.Command)
		p.integral = p.Power - gain*miss
	case p.Counter%Scans == 0:
		p.Power = percent(p.integral + gain*miss + p.wiggle)
		p.integral += (p.Power - p.wiggle - p.integral) / reset
	}
}

func percent(v float64) float64 { return min(max(v, 0), 100) }

// simulate counts time in periods. The element warms the air, and the load cools it.
func (p *PLC) simulate() {
	p.Counter++
	now := float64(p.Counter) / Scans
	p.element += (p.Power - p.element) / 3 / Scans
	p.air += (2*p.element - (p.air-20)*(0.6+0.4*p.Load)) / 20 / Scans
	p.T = p.air + 0.05*p.noise.NormFloat64()
	p.Load = 1 + 0.3*math.Sin(now/13) + 0.2*math.Sin(now/31)
	p.Target = []float64{120, 140, 110, 130}[p.Counter/Dwell%4]
}

// Log returns the CSV of a plant test: the PI controller, with random steps added to its output.
func Log(period float64, rows int) []byte {
	var log strings.Builder
	log.WriteString("# Simulated: an oven under PI control, with a test signal\ntime,T,Q,load,target\n")
	p, steps := New(), rand.New(rand.NewPCG(3, 4))
	for row := range rows {
		if row%5 == 0 {
			p.wiggle = 40*steps.Float64() - 20
		}
		read := *p
		for range Scans {
			p.Scan()
		}
		fmt.Fprintf(&log, "%.6g,%.2f,%.2f,%.3f,%g\n", float64(row)*period, read.T, p.Power, read.Load, read.Target)
	}
	return []byte(log.String())
}
