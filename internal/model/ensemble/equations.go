package ensemble

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/formula"
	"github.com/wary/wary/problem"
)

// equations are the known part of the transition. A state's change is that of its
// equation, if it has one, plus the networks' output times the state's share in
// normaliser.learned.
type equations struct {
	tape   *formula.System // nil if there are neither equations nor derived inputs
	values []float64       // [fitted parameter]: the best estimate
}

// compile readies the equations of a problem, which has been checked.
func compile(p *problem.Problem) (e equations) {
	var err error
	if e.tape, err = p.System(); err != nil {
		panic("ensemble: unchecked equations: " + err.Error())
	}
	for _, k := range p.Fitted() {
		e.values = append(e.values, *k.Value)
	}
	return e
}

// keepLibrary gives kept the derived inputs of p, and those of its defined parts,
// parameters and tables that the model uses.
func keepLibrary(kept, p *problem.Problem) {
	system := compile(p).tape
	if system == nil {
		return
	}
	kept.Inputs, kept.Define = p.Inputs, maps.Clone(p.Define)
	maps.DeleteFunc(kept.Define, func(name, _ string) bool { return !slices.Contains(system.Parts, name) })
	kept.Parameters = slices.DeleteFunc(slices.Clone(p.Parameters), func(k problem.Parameter) bool { return !slices.Contains(system.Parameters, k.Name) })
	kept.Tables = slices.DeleteFunc(slices.Clone(p.Tables), func(t problem.Table) bool { return !slices.Contains(system.Tables, t.Name) })
}

// exact reports whether a state follows its equation alone.
func (m *Model) exact(state int) bool { return m.problem.States[state].Known() }

// HasNetworks is false for a model that is its equations alone.
func (m *Model) HasNetworks() bool { return !m.training.EquationsOnly }

// Learns is false for a model that has neither networks nor fitted parameters. A
// fit then only measures its errors.
func (m *Model) Learns() bool { return m.HasNetworks() || len(m.values) > 0 }

// Anywhere reports whether the model holds for any value of a state, and not only
// near those of its training data.
func (m *Model) Anywhere(state int) bool { return m.hidden[state] || m.exact(state) }

// sources returns the states that a known state's change reads, and those that their
// equations read in turn.
func (m *Model) sources(state int) (reached []int) {
	if !m.exact(state) {
		return nil
	}
	for queue := []int{state}; len(queue) > 0; queue = queue[1:] {
		for _, slot := range m.tape.Reads(queue[0]) {
			if slot < m.states && !slices.Contains(reached, slot) {
				if reached = append(reached, slot); m.exact(slot) {
					queue = append(queue, slot)
				}
			}
		}
	}
	return reached
}

// closed reports whether a state's path follows from the equations alone.
func (m *Model) closed(state int) bool {
	return m.exact(state) && !slices.ContainsFunc(m.sources(state), func(s int) bool { return !m.exact(s) })
}

// Pacing marks the states whose step responses set the pace of the wanted ones. A state
// whose equation only adds up others, as a position does its speed and heading, has no
// pace of its own.
func (m *Model) Pacing(wanted func(state int) bool) []bool {
	sums := make([][]int, m.states) // what each such state adds up
	for s := range sums {
		if sources := m.sources(s); !slices.Contains(sources, s) {
			sums[s] = sources
		}
	}
	pacing := make([]bool, m.states)
	for s, sources := range sums {
		for _, source := range append(sources, s) {
			pacing[source] = pacing[source] || wanted(s) && sums[source] == nil
		}
	}
	return pacing
}

// readsActions reports whether an action acts other than through its own features.
func (m *Model) readsActions() bool {
	return m.tape != nil && slices.ContainsFunc(m.tape.Slots(), func(slot int) bool {
		return slot >= m.states && slot < m.states+len(m.problem.Actions)
	})
}

// sameEquations returns an error unless p, which has the model's variables, states
// the model's equations and inputs.
func (m *Model) sameEquations(p *problem.Problem) error {
	own, asked := statements(m.problem), statements(p)
	for _, key := range slices.Sorted(maps.Keys(asked)) {
		if _, ok := own[key]; !ok {
			return bad.Input("the problem has %s, and the model was made without it; fit again, or remove that", key)
		}
	}
	// The problem's other formulas may use more of the library than the model does.
	maps.Copy(own, definitions(m.problem))
	maps.Copy(asked, definitions(p))
	squeeze := strings.NewReplacer(" ", "", `\n`, "", `\t`, "").Replace
	for _, key := range slices.Sorted(maps.Keys(own)) {
		if squeeze(own[key]) != squeeze(asked[key]) {
			return bad.Input("the model was made with %s = %.200s, which the problem does not have; fit again, or restore that", key, own[key])
		}
	}
	return nil
}

// statements returns what a problem says of the transition and the features, by key.
func statements(p *problem.Problem) map[string]string {
	all := map[string]string{}
	state := func(holds bool, key, text string) {
		if holds {
			all[key] = text
		}
	}
	for _, s := range p.States {
		state(s.Next != "", "state."+s.Name+".next", strconv.Quote(s.Next))
		state(s.Rate != "", "state."+s.Name+".rate", strconv.Quote(s.Rate))
		state(s.Residual, "state."+s.Name+".residual", "true")
		state(hides(s.Input), "state."+s.Name+".input", "false")
	}
	for _, a := range p.Actions {
		state(hides(a.Input), "action."+a.Name+".input", "false")
	}
	for _, s := range p.Disturbances {
		state(hides(s.Input), "disturbance."+s.Name+".input", "false")
	}
	for i, d := range p.Inputs {
		all["the formula of input "+strconv.Itoa(i+1)] = strconv.Quote(d.Formula)
	}
	return all
}

// definitions is statements for the library. A fitted parameter's value is only a guess.
func definitions(p *problem.Problem) map[string]string {
	all := map[string]string{}
	for name, text := range p.Define {
		all["define."+name] = strconv.Quote(text)
	}
	for _, k := range p.Parameters {
		if k.Range != nil {
			all["parameter."+k.Name+".range"] = strings.ReplaceAll(fmt.Sprint(k.Range), " ", ", ")
		} else if k.Value != nil {
			all["parameter."+k.Name+".value"] = fmt.Sprint(*k.Value)
		}
	}
	for _, t := range p.Tables {
		all["table."+t.Name+".rows"] = fmt.Sprintf("(%d, with checksum %.6x)", len(t.Rows), sha256.Sum256(fmt.Append(nil, t.Columns, t.Rows)))
	}
	return all
}

func hides(input *bool) bool { return input != nil && !*input }

// hiddenVariables marks the states and inputs that no network sees.
func hiddenVariables(p *problem.Problem, all bool) (hidden []bool) {
	for _, s := range p.States {
		hidden = append(hidden, all || hides(s.Input))
	}
	for _, a := range p.Actions {
		hidden = append(hidden, all || hides(a.Input))
	}
	for _, s := range p.Disturbances {
		hidden = append(hidden, all || hides(s.Input))
	}
	return hidden
}
