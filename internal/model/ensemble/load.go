package ensemble

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/arx"
	"github.com/wary/wary/problem"
)

// Load reads a file that Save wrote.
func Load(path string) (*Model, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, bad.Input("cannot read the model: %w", err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > maxFileSize {
		return nil, bad.Input("%s: a model file may be at most %d MB", path, maxFileSize>>20)
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize))
	if err != nil {
		return nil, bad.Input("cannot read the model: %w", err)
	}
	m, err := Decode(data)
	if err != nil {
		return nil, bad.Input("%s: %w", path, err)
	}
	return m, nil
}

// Read is Load for a file that has no path.
func Read(r io.Reader) (*Model, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the model: %w", err)
	case len(data) > maxFileSize:
		return nil, bad.Input("a model file may be at most %d MB", maxFileSize>>20)
	}
	m, err := Decode(data)
	if err != nil {
		return nil, bad.Input("%w", err)
	}
	return m, nil
}

// Decode reads a model's file, and trusts nothing in it.
func Decode(data []byte) (*Model, error) {
	r, meta, err := newReader(data)
	if err != nil {
		return nil, errors.New("not a model file, or cut short; wary fit --out and wary run --out write them")
	}
	if meta["format"] != formatName {
		return nil, errors.New("a safetensors file, but not a wary model")
	}
	if version, err := strconv.Atoi(meta["version"]); err != nil || version < 1 {
		return nil, fmt.Errorf("the model is damaged: its format version is %.20q", meta["version"])
	} else if version > formatVersion {
		return nil, fmt.Errorf("the model has format version %d, and this wary reads up to %d; upgrade wary", version, formatVersion)
	}
	if sum, signed := meta["checksum"]; (signed || meta["version"] != "1") && sum != r.checksum(meta) {
		return nil, errors.New("the model is damaged: its checksum does not match; restore it from a copy, or fit again")
	}
	m, err := r.model(meta)
	if err != nil {
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	return m, nil
}

func (r *reader) model(meta map[string]string) (*Model, error) {
	var t Training
	if err := json.Unmarshal([]byte(meta["training"]), &t); err != nil {
		return nil, fmt.Errorf("training: %w", err)
	}
	p, err := problem.ParseEmbedded("problem", []byte(meta["problem"]))
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		return nil, err
	}
	if p.Model.History == 0 || len(p.States) == 0 || len(p.Actions) == 0 || t.Rollout < 1 || t.Rollout > 256 {
		return nil, errors.New("its history, variables or rollout length are missing")
	}
	if t.EquationsOnly && (!p.Known() || t.Reward || t.Ending || p.Model.History > 1) {
		return nil, errors.New("it has no networks, and its equations leave something to them")
	}
	memory := r.memory(p)
	if r.err != nil {
		return nil, r.err
	}
	m := blank(p, memory, t)
	variables, members := m.states+m.inputs, p.Model.Members
	m.norm = normaliser{
		center: get[float64](r, "center", finite, variables), scale: get[float64](r, "scale", positive, variables),
		low: get[float64](r, "low", finite, variables), high: get[float64](r, "high", finite, variables),
		change: get[float64](r, "change", positive, m.states), reward: get[float64](r, "reward", finite, 2),
	}
	m.residual = get[float32](r, "residual", positive, members, m.states)
	m.calibration = slices.Collect(slices.Chunk(get[float64](r, "calibration", positive, -1, m.states), m.states))
	m.coverage.landmarks = get[float32](r, "novelty.landmarks", finite, -1, m.current)
	scale := get[float64](r, "novelty.scale", positive, 2)
	m.sketch = get[uint64](r, "fingerprints", nil, -1)
	if _, ok := r.tensors["baseline.weights"]; ok {
		b := &arx.Model{
			Angle: m.isAngle, W: get[float64](r, "baseline.weights", finite, -1, m.states),
			Center: get[float64](r, "baseline.center", finite, variables), Scale: get[float64](r, "baseline.scale", positive, variables),
		}
		b.Lags = len(b.W) / m.states / variables
		r.require(b.Lags > 0 && len(b.W) == (1+b.Lags*variables)*m.states, "baseline.weights")
		m.baseline = b
	}
	r.equations(m)
	m.data = r.sample(m.states, m.inputs)
	r.require(m.data.Len() > 0 || t.EquationsOnly && t.Rows == 0, "sample.episodes")
	r.require(m.norm.reward == nil || m.norm.reward[1] > 0, "reward")
	r.require(m.width() <= maxFeatures, layerName(0))
	layers := r.layers(m)
	if r.err != nil {
		return nil, r.err
	}
	m.coverage.radius, m.coverage.usual = scale[0], scale[1]

	for range members {
		net := m.newNet()
		for i := range net.Layers {
			for row := range 1 + net.Layers[i].In {
				layers[i] = layers[i][copy(net.Layers[i].Row(row), layers[i]):]
			}
		}
		m.members = append(m.members, net)
	}
	return m, errors.Join(m.decodeEffects(meta), m.decodeWarnings(meta), m.decodeGaps(r, meta))
}

func (r *reader) memory(p *problem.Problem) Memory {
	const mostFilters = 16
	inputs := len(p.Actions) + len(p.Disturbances)
	memory := Memory{Window: p.Model.History, Filters: get[float64](r, "filters", func(tau float64) bool { return 1 <= tau && tau <= MaxHistory }, -1)}
	for _, delay := range get[uint64](r, "delays", func(delay float64) bool { return delay <= MaxHistory }, -1) {
		memory.Delays = append(memory.Delays, int(delay))
	}
	r.require(memory.Delays == nil || len(memory.Delays) == inputs, "delays")
	r.require(len(memory.Filters) <= mostFilters && memory.rows() <= MaxHistory, "filters")
	return memory
}

func (r *reader) equations(m *Model) {
	if m.tape == nil {
		return
	}
	m.norm.learned = get[float64](r, "learned", func(v float64) bool { return v == 0 || positive(v) }, m.states)
	for s, share := range m.norm.learned {
		r.require(share == 0 == m.exact(s), "learned")
	}
	if m.derived > 0 {
		if units := get[float64](r, "derived", finite, 2, m.derived); units != nil && r.require(slices.Min(units[m.derived:]) > 0, "derived") {
			m.norm.derivedCenter, m.norm.derivedScale = units[:m.derived], units[m.derived:]
		}
	}
	if fitted := len(m.values); fitted > 0 {
		m.posterior.members = slices.Collect(slices.Chunk(get[float64](r, "parameters", finite, m.problem.Model.Members, fitted), fitted))
		for ends := range slices.Chunk(get[float64](r, "parameters.interval", finite, fitted, 2), 2) {
			m.posterior.intervals = append(m.posterior.intervals, [2]float64(ends))
		}
	}
}

// layers reads the weights before any network is made, so that a small file
// cannot claim a great deal of memory.
func (r *reader) layers(m *Model) (weights [][]float32) {
	shape, in := m.problem.Model, m.width()
	for i, out := range m.hiddenLayers() {
		weights, in = append(weights, get[float32](r, layerName(i), finite, shape.Members, 1+in, out)), out
	}
	if weights != nil { // the output layer reads the features too
		in += m.width()
	}
	return append(weights, get[float32](r, layerName(len(weights)), finite, shape.Members, 1+in, m.outputs))
}

func (r *reader) sample(states, inputs int) *series.Data {
	d := &series.Data{States: states, Inputs: inputs}
	state, input := get[float64](r, "sample.state", finite, -1, states), get[float64](r, "sample.input", finite, -1, inputs)
	reward := get[float64](r, "sample.reward", func(v float64) bool { return !math.IsInf(v, 0) }, -1)
	r.require(len(reward) == len(input)/inputs, "sample.reward")
	for e := range slices.Chunk(get[uint64](r, "sample.episodes", nil, -1, 2), 2) {
		if !r.require(e[0] <= uint64(len(reward)) && e[0] < uint64(len(state)/states), "sample.episodes") {
			break
		}
		n := int(e[0])
		d.Episodes = append(d.Episodes, series.Episode{
			State: slices.Clip(state[:(n+1)*states]), Input: slices.Clip(input[:n*inputs]), Reward: slices.Clip(reward[:n]), Terminated: e[1] != 0,
		})
		state, input, reward = state[(n+1)*states:], input[n*inputs:], reward[n:]
	}
	return d
}
