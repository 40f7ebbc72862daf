package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/wary/wary/internal/logs"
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
func growth() error {
	dir, err := os.MkdirTemp("", "wary-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	wary, file := filepath.Join(dir, "wary.exe"), filepath.Join(dir, "chain.toml")
	if out, err := exec.Command("go", "build", "-o", wary, "github.com/wary/wary/cmd/wary").CombinedOutput(); err != nil {
		return fmt.Errorf("building wary: %w\n%s", err, out)
	}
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
		child := exec.Command(wary, "fit", file, paths[i], "--out", filepath.Join(dir, "model"), "--workers", fmt.Sprint(*workers))
		for _, s := range settings {
			child.Args = append(child.Args, "--set", s)
		}
		began := time.Now()
		if out, err := child.CombinedOutput(); err != nil {
			return fmt.Errorf("wary fit: %w\n%s", err, out)
		}
		fit[i], peak[i] = time.Since(began).Seconds(), peakBytes(child.ProcessState)/1e6
	}
	// Reading comes last, because Linux starts a child's peak at its parent's.
	for i, path := range paths {
		began := time.Now()
		if _, err := logs.Read(p, []string{path}, logs.Options{}); err != nil {
			return err
		}
		read[i] = time.Since(began).Seconds()
	}
	fmt.Println("\n| Simulated log of 10 columns | 100,000 rows | 1,000,000 rows | Ratio | Target |\n|---|---|---|---|---|")
	fmt.Printf("| Read | %.2f s | %.2f s | %.1f | about 2 s; ratio 12 or less |\n", read[0], read[1], read[1]/read[0])
	fmt.Printf("| `wary fit`, reading included | %.1f s | %.1f s | %.1f | ratio 12 or less |\n", fit[0], fit[1], fit[1]/fit[0])
	fmt.Printf("| Peak memory of `wary fit` | %.0f MB | %.0f MB | %.1f | under 500 MB; ratio 12 or less |\n", peak[0], peak[1], peak[1]/peak[0])
	return nil
}
