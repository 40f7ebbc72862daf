// Package export writes a model, and the policy learned with it, as ONNX files.
package export

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/internal/model/valuenet"
	"github.com/wary/wary/problem"
)

// Write exports one step of a model, whose problem is p. If there is a learned value at
// valuePath, its policy goes to a second file. It returns a sentence on each.
func Write(out string, m *ensemble.Model, p *problem.Problem, valuePath string, warn func(string)) (wrote []string, err error) {
	if err := checkMeasured(p); err != nil {
		return nil, err
	}
	file, err := step(m)
	if err != nil {
		return nil, err
	}
	if err := disk.Replace(out, file); err != nil {
		return nil, err
	}
	if coarse := m.Coarse(); coarse != nil {
		warn("float32 is coarse for " + strings.Join(coarse, ", ") + ", so far from 0; keep the states in float64, and add the output change to them")
	}
	if finding := m.Effects().Finding(p); finding != "" {
		warn(finding)
	}
	names := slices.Concat(p.StateNames(), p.ActionNames(), p.DisturbanceNames())
	wrote = append(wrote, fmt.Sprintf("Wrote %s. Its input, rows, is [batch, %d, %d]: %s, with the oldest row first.", out, m.History(), len(names), strings.Join(names, ", ")))

	f, err := valuenet.Load(valuePath)
	if errors.Is(err, fs.ErrNotExist) {
		return wrote, nil
	}
	if err == nil {
		file, err = policy(m, f)
	}
	if err != nil {
		return wrote, bad.Input("the policy cannot be exported: %w", err)
	}
	out = strings.TrimSuffix(out, filepath.Ext(out)) + ".policy.onnx"
	if err := disk.Replace(out, file); err != nil {
		return wrote, err
	}
	return append(wrote, fmt.Sprintf("Wrote %s: the learned policy. With no planner, it keeps to no limit, max_change or min_steps.", out)), nil
}

// checkMeasured refuses a problem that leaves states to the estimator, which no file holds.
func checkMeasured(p *problem.Problem) error {
	for _, s := range p.States {
		if s.Estimated() {
			return bad.Input("state %s has measured = %q, and its estimator cannot be exported; to give its value in every row yourself, add %s",
				s.Name, s.Measured, bad.Field("the setting %s", "state."+s.Name+".measured=always"))
		}
	}
	return nil
}

func step(m *ensemble.Model) ([]byte, error) {
	e, err := m.NewExport()
	if err != nil {
		return nil, err
	}
	e.Step()
	return e.Encode(), nil
}
