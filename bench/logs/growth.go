package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/problem"
)

const chainProblem = `state = [{name = "x1"}, {name = "x2"}, {name = "x3"}, {name = "x4"}, {name = "x5"}, {name = "x6"}]
action = [{name = "u1"}, {name = "u2"}]
disturbance = [{name = "ambient"}]
`

// writeChain simulates six vessels in a row, heated at both ends, in ten columns.
func writeChain(path string, rows int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w, random := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 2))
	fmt.Fprintln(w, "time,x1,x2,x3,x4,x5,x6,u1,u2,ambient")
	var x [8]float64 // the two inputs lie at its ends
	for t := range rows {
		for _, end := range []int{0, 7} {
			if random.IntN(20) == 0 {
				x[end] = 100 * random.Float64()
			}
		}
		ambient := 15 + 5*math.Sin(float64(t)/300)
		fmt.Fprint(w, t)
		for _, v := range x[1:7] {
			fmt.Fprintf(w, ",%.6f", v+0.02*random.NormFloat64())
		}
		fmt.Fprintf(w, ",%.6f,%.6f,%.6f\n", x[0], x[7], ambient)
		was := x
		for i := 1; i <= 6; i++ {
			excess := was[i] - ambient
			x[i] += 0.15*(was[i-1]-2*was[i]+was[i+1]) - 0.001*excess*math.Abs(excess)
		}
	}
	return errors.Join(w.Flush(), f.Close())
}

// growth times wary fit as a child process, so that its memory is its own.
func growth(dir string) error {
	wary, err := lab.Build(dir)
	if err != nil {
		return err
	}
	file := filepath.Join(dir, "chain.toml")
	if err := os.WriteFile(file, []byte(chainProblem), 0o644); err != nil {
		return err
	}
	p, err := problem.Load(file)
	if err != nil {
		return err
	}

	var paths [2]string
	var read, fit, peak [2]float64
	for i, rows := range []int{100_000, 1_000_000} {
		paths[i] = filepath.Join(dir, fmt.Sprint(rows, ".csv"))
		if err := writeChain(paths[i], rows); err != nil {
			return err
		}
		args := []string{"fit", file, paths[i], "--out", filepath.Join(dir, "model"), "--workers", fmt.Sprint(*workers)}
		if fit[i], peak[i], err = lab.Cost(wary, append(args, lab.Flags(*settings)...)...); err != nil {
			return err
		}
	}
	// Reading comes last, because Linux starts a child's peak at its parent's.
	for i, path := range paths {
		began := time.Now()
		if _, err := logs.Read(p, []string{path}, logs.Options{}); err != nil {
			return err
		}
		read[i] = time.Since(began).Seconds()
	}
	linear := func(cost [2]float64) bool { return cost[1] <= 12*cost[0] }
	table := lab.NewTable("Simulated log of 10 columns | 100,000 rows | 1,000,000 rows | Ratio | Target | Met")
	table.Row("Read | %.2f s | %.2f s | %.1f | about 2 s (under 2.5); ratio 12 or less | %s", read[0], read[1], read[1]/read[0], lab.Met(read[1] < 2.5 && linear(read)))
	table.Row("`wary fit`, reading included | %.1f s | %.1f s | %.1f | ratio 12 or less | %s", fit[0], fit[1], fit[1]/fit[0], lab.Met(linear(fit)))
	table.Row("Peak memory of `wary fit` | %.0f MB | %.0f MB | %.1f | under 500 MB; ratio 12 or less | %s", peak[0], peak[1], peak[1]/peak[0], lab.Met(peak[1] < 500 && linear(peak)))
	table.Print()
	return nil
}
