package ensemble

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/nlpodyssey/safetensors"

	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/base/series"
)

// Save writes the model to one safetensors file, which it replaces atomically.
func (m *Model) Save(path string) error {
	data, err := m.Encode()
	if err != nil {
		return err
	}
	return disk.Replace(path, data)
}

// Encode returns the model's file.
func (m *Model) Encode() ([]byte, error) {
	w := writer{}
	variables, n := m.states+m.inputs, &m.norm
	put(w, "center", n.center, variables)
	put(w, "scale", n.scale, variables)
	put(w, "low", n.low, variables)
	put(w, "high", n.high, variables)
	put(w, "change", n.change, m.states)
	put(w, "reward", n.reward, 2)
	put(w, "filters", m.memory.Filters, len(m.memory.Filters))
	var delays []uint64
	for _, delay := range m.memory.Delays {
		delays = append(delays, uint64(delay))
	}
	put(w, "delays", delays, len(delays))
	for i, shape := range m.members[0].Layers {
		var weights []float32
		for _, net := range m.members {
			for r := range 1 + shape.In {
				weights = append(weights, net.Layers[i].Row(r)...)
			}
		}
		put(w, layerName(i), weights, len(m.members), 1+shape.In, shape.Out)
	}
	put(w, "residual", m.residual, len(m.members), m.states)
	put(w, "calibration", slices.Concat(m.calibration...), len(m.calibration), m.states)
	put(w, "novelty.landmarks", m.coverage.landmarks, len(m.coverage.landmarks)/m.current, m.current)
	put(w, "novelty.scale", []float64{m.coverage.radius, m.coverage.usual}, 2)
	if b := m.baseline; b != nil {
		put(w, "baseline.center", b.Center, variables)
		put(w, "baseline.scale", b.Scale, variables)
		put(w, "baseline.weights", b.W, 1+b.Lags*variables, m.states)
	}
	w.equations(m)
	prints := m.fingerprints()
	put(w, "fingerprints", prints, len(prints))
	sample := m.Sample()
	w.sample(sample)

	training, err := json.Marshal(m.training)
	if err != nil {
		return nil, err
	}
	meta := map[string]string{
		"format": formatName, "version": strconv.Itoa(formatVersion),
		"problem": string(m.problem.TOML()), "training": string(training),
	}
	if err := errors.Join(m.encodeEffects(meta), m.encodeWarnings(meta), m.encodeGaps(w, meta, sample)); err != nil {
		return nil, err
	}
	meta["checksum"] = w.checksum(meta)
	return safetensors.Serialize(w, meta)
}

func layerName(i int) string { return "layer." + strconv.Itoa(i) }

func (w writer) equations(m *Model) {
	put(w, "learned", m.norm.learned, m.states)
	put(w, "derived", slices.Concat(m.norm.derivedCenter, m.norm.derivedScale), 2, m.derived)
	put(w, "parameters", slices.Concat(m.posterior.members...), len(m.members), len(m.values))
	var ends []float64
	for _, interval := range m.posterior.intervals {
		ends = append(ends, interval[:]...)
	}
	put(w, "parameters.interval", ends, len(m.values), 2)
}

func (w writer) sample(d *series.Data) {
	var states, inputs, rewards []float64
	var episodes []uint64
	for i, e := range d.Episodes {
		steps, terminated := d.Steps(i), uint64(0)
		if e.Terminated {
			terminated = 1
		}
		if e.Reward == nil {
			e.Reward = slices.Repeat([]float64{math.NaN()}, steps)
		}
		states, inputs, rewards = append(states, e.State...), append(inputs, e.Input...), append(rewards, e.Reward...)
		episodes = append(episodes, uint64(steps), terminated)
	}
	put(w, "sample.episodes", episodes, len(d.Episodes), 2)
	put(w, "sample.state", states, len(states)/d.States, d.States)
	put(w, "sample.input", inputs, len(rewards), d.Inputs)
	put(w, "sample.reward", rewards, len(rewards))
}
