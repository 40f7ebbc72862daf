// Package export writes a model, and the policy learned with it, as ONNX files.
package export

import (
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/problem"
)

// Check refuses a problem that leaves states to the estimator, which no file holds.
func Check(p *problem.Problem) error {
	for _, s := range p.States {
		if s.Estimated() {
			return bad.Input("state %s is measured %s, and its estimator cannot be exported; to give its value in every row yourself, add %s",
				s.Name, s.Measured, bad.Field("the setting %s", "state."+s.Name+".measured=always"))
		}
	}
	return nil
}

// Model returns the file of one step of a model.
func Model(m *ensemble.Model) ([]byte, error) {
	e, err := m.NewExport()
	if err != nil {
		return nil, err
	}
	e.Step()
	return e.Encode(), nil
}
