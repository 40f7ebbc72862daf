package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/wary/wary/bench/internal/rival"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/input/process"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// A cache keeps what is slow to make. Its names follow the data and the settings,
// and not the code.
type cache struct {
	dir, scratch   string
	fitted, reused atomic.Int32
}

func (c *cache) path(shelf, name, ending string, dependsOn ...any) (string, error) {
	sum := sha256.Sum256(fmt.Append(nil, dependsOn...))
	dir := filepath.Join(c.dir, shelf)
	return filepath.Join(dir, fmt.Sprintf("%s-%x.%s", name, sum[:4], ending)), os.MkdirAll(dir, 0o777)
}

// problemOf returns a plant's problem with the settings of -set, and any others.
func problemOf(p *process.Plant, set ...string) (*problem.Problem, error) {
	prob, err := problem.Parse(p.Name, []byte(p.File()), append(set, *settings...)...)
	if err != nil {
		return nil, err
	}
	return prob.Complete()
}

// model reads one of a plant's logs from a file and fits it, as wary fit does.
func (c *cache) model(p *process.Plant, kind process.LogKind, seed uint64) (*ensemble.Model, error) {
	prob, err := problemOf(p)
	if err != nil {
		return nil, err
	}
	var csv bytes.Buffer
	if err := p.WriteCSV(&csv, p.Log(kind, seed, p.Rows)); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%s-%s-%d", p.Name, kind, seed)
	described, _ := json.Marshal([]any{prob.Model, prob.Actions}) // the signs of effects are among the actions' keys
	path, err := c.path("models", name, "safetensors", csv.String(), string(described))
	if err != nil {
		return nil, err
	}
	if m, err := ensemble.Load(path); err == nil {
		c.reused.Add(1)
		return m, nil
	}
	began, file := time.Now(), filepath.Join(c.scratch, name+".csv")
	if err := os.WriteFile(file, csv.Bytes(), 0o666); err != nil {
		return nil, err
	}
	read, err := logs.Read(prob, []string{file}, logs.Options{})
	if err != nil {
		return nil, err
	}
	m, err := ensemble.Fit(context.Background(), prob, &read.Data, ensemble.Options{Seed: seed, Pool: pool.New(1)})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	progress("%s: fitted %d rows in %.1f s, with history %d", name, read.Data.Len(), time.Since(began).Seconds(), m.History())
	c.fitted.Add(1)
	if err := m.Save(path); err != nil {
		return nil, err
	}
	return ensemble.Load(path)
}

// A record is a rival's tuned settings, and its score on each seed so far.
type record struct {
	Settings []float64
	Scores   []process.Score
}

func (c *cache) rival(p *process.Plant, r rival.Rival) (record, error) {
	idle := p.Test(0, hold) // changes with the plant
	path, err := c.path("rivals", p.Name, "json", r.Name, p.File(), idle)
	if err != nil {
		return record{}, err
	}
	var kept record
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &kept) != nil {
		kept = record{Settings: r.Tune()}
	}
	for seed := len(kept.Scores); seed < *seeds; seed++ {
		kept.Scores = append(kept.Scores, p.Test(uint64(seed), r.New(kept.Settings)))
	}
	text, err := json.Marshal(kept)
	if err != nil {
		return record{}, err
	}
	kept.Scores = kept.Scores[:*seeds]
	return kept, os.WriteFile(path, text, 0o666)
}
