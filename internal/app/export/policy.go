package export

import (
	"errors"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/onnx"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
)

// policy returns the file of a learned policy. It reads the model's rows, and the last
// actions and the setpoints if the reward made it depend on them.
func policy(m *ensemble.Model, f *valuenet.Function) ([]byte, error) {
	e, err := m.NewExport()
	if err != nil {
		return nil, err
	}
	p := m.Problem()
	var names []string
	for _, in := range f.Inputs {
		names = append(names, in.Name)
	}
	// take removes the next inputs, if they are as wanted.
	take := func(want []string) bool {
		ok := len(names) >= len(want) && slices.Equal(names[:len(want)], want)
		if ok {
			names = names[len(want):]
		}
		return ok
	}
	own, shared := m.NewMarkov().Size()
	fits, memory := take(p.StateNames()), 0
	for ; len(names) > 0 && strings.HasPrefix(names[0], "memory."); memory++ {
		names = names[1:]
	}
	var previous []string
	for _, a := range p.Actions {
		previous = append(previous, "prev."+a.Name)
	}
	parts := []onnx.Value{e.Markov()}
	if take(previous) {
		parts = append(parts, e.Input("previous", "the actions of the step before", onnx.Batch, len(previous)))
	}
	if !fits || len(p.States)+memory != own+shared || len(f.Actions) != len(p.Actions) || !take(p.DisturbanceNames()) {
		return nil, errors.New("it was learned on a model with other variables or another memory; resume the run, which learns it again")
	}
	if first := len(p.States) + len(p.Actions); len(p.Disturbances) > 0 {
		parts = append(parts, e.Slice(e.Now, -1, first, first+len(p.Disturbances)))
	}
	if len(names) > 0 {
		e.Note("setpoints", names)
		e.Note("setpoint_ranges", f.Origin.Setpoints)
		parts = append(parts, e.Input("setpoints", "the setpoints now", onnx.Batch, len(names)))
	}
	e.Output("action", "the policy's actions", f.Export(e.Graph, e.Join(parts...)), onnx.Batch, len(f.Actions))
	return e.Encode(), nil
}
