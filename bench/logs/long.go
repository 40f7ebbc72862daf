package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/wary/wary/bench/internal/lab"
	"github.com/wary/wary/logs"
	"github.com/wary/wary/problem"
)

const tags = 200

// writeHistorian simulates lags, each driven by a tag that moves in steps, with a row for each tag and second.
func writeHistorian(path string, rows int) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w, random := bufio.NewWriter(f), rand.New(rand.NewPCG(1, 2))
	fmt.Fprintln(w, "TagName,TimeStamp,Value,Quality")
	var values [tags]float64
	var line []byte
	for t := range rows / tags {
		stamp := time.Unix(1.9e9+int64(t), 0).UTC().Format(",2006-01-02 15:04:05.000,")
		for i, v := range values {
			line = append(strconv.AppendInt(append(line[:0], "PLANT.TAG"...), int64(i), 10), stamp...)
			w.Write(append(strconv.AppendFloat(line, v, 'f', 4, 64), ",192\n"...))
			if i%2 == 0 {
				values[i] += 0.1*(values[i+1]-v) + 0.05*random.NormFloat64()
			} else if random.IntN(20) == 0 {
				values[i] = 100 * random.Float64()
			}
		}
	}
	return errors.Join(w.Flush(), f.Close())
}

// readTags reads ten of the tags.
func readTags(path string) error {
	p := new(problem.Problem)
	for i := 0; i < tags; i += tags / 5 {
		p.States = append(p.States, problem.State{Name: fmt.Sprint("x", i), Column: fmt.Sprint("PLANT.TAG", i)})
		p.Actions = append(p.Actions, problem.Action{Name: fmt.Sprint("u", i), Column: fmt.Sprint("PLANT.TAG", i+1)})
	}
	_, err := logs.Read(p, []string{path}, logs.Options{})
	return err
}

// long times reading as a child process, so that its memory is its own.
func long(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var read, peak [2]float64
	path := filepath.Join(dir, "historian.csv")
	for i, rows := range []int{1_000_000, 10_000_000} {
		if err := writeHistorian(path, rows); err != nil {
			return err
		}
		if read[i], peak[i], err = lab.Cost(self, "-read", path); err != nil {
			return err
		}
	}
	table := lab.NewTable("Simulated long log, 10 of 200 tags | 1,000,000 rows | 10,000,000 rows | Ratio | Target | Met")
	table.Row("Read | %.2f s | %.2f s | %.1f | about 15 s; ratio 12 or less | %s", read[0], read[1], read[1]/read[0], lab.Met(read[1] < 16 && read[1] <= 12*read[0]))
	table.Row("Peak memory | %.0f MB | %.0f MB | %.1f | under 500 MB | %s", peak[0], peak[1], peak[1]/peak[0], lab.Met(peak[1] < 500))
	table.Print()
	return nil
}
