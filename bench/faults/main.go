// Command faults injects seeded faults into the control of simulated plants, and
// looks for false alarms where there are none. docs/benchmarks.md has its figures.
//
//	go run ./bench/faults -data DIR
//	go run ./bench/faults -only spikes,dead -plants heater,cstr -trials 3
package main

import (
	"flag"
	"log"
	"strings"

	"github.com/wary/wary/bench/internal/lab"
)

var (
	chosen   = lab.Only("spikes", "dead", "gain", "logs", "control", "suite", "tasks", "gym", "chaos")
	plants   = flag.String("plants", "heater,quad,cstr,two_delays,level,paper,crane,column,drum,exchanger,blend", "inject faults into these `NAME,...`")
	trials   = flag.Int("trials", 5, "faults of each sort for each plant")
	runs     = flag.Int("runs", 1000, "runs with a random mix of faults, kills and restarts")
	data     = flag.String("data", "", "the `folder` of public logs")
	examples = flag.String("examples", "examples/gym", "the `folder` of Gymnasium problem files")
	root     = flag.Uint64("seed", 1, "seed of the faults and the noise")
	verbose  = flag.Bool("v", false, "describe each trial")
	targets  = lab.NewTargets()
)

func main() { lab.Main(run) }

func run(scratch string) error {
	var rigs []*rig
	for name := range strings.SplitSeq(*plants, ",") {
		r, err := newRig(name)
		if err != nil {
			return err
		}
		rigs = append(rigs, r)
	}
	for _, part := range []struct {
		name string
		run  func() error
	}{
		{"spikes", func() error { return reportSpikes(rigs) }},
		{"dead", func() error { return reportDeaths(rigs) }},
		{"gain", func() error { return reportGains(rigs) }},
		{"logs", reportLogs}, {"control", func() error { return reportControl(rigs) }},
		{"suite", reportSuite}, {"tasks", reportTasks}, {"gym", reportGym},
		{"chaos", func() error { return reportChaos(scratch) }},
	} {
		if chosen(part.name) {
			if err := part.run(); err != nil {
				return err
			}
		}
	}
	targets.Print()
	return nil
}

func describe(format string, args ...any) {
	if *verbose {
		log.Printf(format, args...)
	}
}
