package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/input/task"
)

var against = flag.String("against", "", "with command: another release's `binary`, to run by turns with this one")

// command times the real binary.
func command(scratch string) error {
	wary, err := lab.Build(scratch)
	if err != nil {
		return err
	}
	var seconds, megabytes [3]float64
	for seed := range megabytes {
		if seconds[seed], megabytes[seed], err = lab.Cost(wary, arguments("pendulum", seed)...); err != nil {
			return err
		}
	}
	took, peak := lab.Median(seconds[:]), slices.Max(megabytes[:])
	targets.Check("`wary run pendulum`, wall time, median of 3", "about 2 s (under 2.5)", took < 2.5, "%.2f s", took)
	targets.Check("The same, peak memory, worst of 3", "under 60 MB", peak < 60, "%.0f MB", peak)

	binaries, heading := []string{wary}, "`wary run` | Seconds | Return"
	if *against != "" {
		binaries, heading = append(binaries, *against), heading+" | The other's seconds | Its return | Times as fast"
	}
	table := lab.NewTable(heading)
	for _, name := range task.Names() {
		seconds, returns := make([][]float64, len(binaries)), make([][]float64, len(binaries))
		for seed := range study.Seeds(5) {
			for i, binary := range binaries {
				took, earned, err := timeRun(binary, arguments(name, seed))
				if err != nil {
					return err
				}
				seconds[i], returns[i] = append(seconds[i], took), append(returns[i], earned)
			}
		}
		row := "`" + name + "`"
		for i := range binaries {
			row += fmt.Sprintf(" | %.2f | %.1f", lab.Median(seconds[i]), sweep.Mean(returns[i]).Value)
		}
		if *against != "" {
			row += fmt.Sprintf(" | %.2f", lab.Median(seconds[1])/lab.Median(seconds[0]))
		}
		table.Row("%s", row)
	}
	table.Print()
	return nil
}

func arguments(name string, seed int) []string {
	return append([]string{"run", name, "--json", "--seed", fmt.Sprint(seed)}, lab.Flags(*study.Set)...)
}

// timeRun returns a run's wall time, and the mean return of its planner's episodes.
func timeRun(binary string, args []string) (seconds, mean float64, err error) {
	began := time.Now()
	out, err := exec.Command(binary, args...).Output()
	if seconds = time.Since(began).Seconds(); err != nil {
		return 0, 0, fmt.Errorf("%s %s: %w", binary, args, err)
	}
	var returns []float64
	for line := range bytes.Lines(out) {
		var episode struct {
			Policy string
			Return float64
		}
		if err := json.Unmarshal(line, &episode); err != nil {
			return 0, 0, fmt.Errorf("%s %s: %w", binary, args, err)
		}
		if episode.Policy == "planner" {
			returns = append(returns, episode.Return)
		}
	}
	return seconds, sweep.Mean(returns).Value, nil
}
