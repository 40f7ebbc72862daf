package ensemble

import (
	"cmp"
	"encoding/json"
	"errors"
)

// WithWarnings returns the model with what looked wrong in the logs that it was
// fitted to. They travel in its file.
func (m *Model) WithWarnings(warnings []string) *Model {
	noted := m.WithHorizon(m.problem.Planner.Horizon)
	noted.warnings = warnings
	return noted
}

// Warnings returns those given to WithWarnings. A refit has none.
func (m *Model) Warnings() []string { return m.warnings }

func (m *Model) encodeWarnings(meta map[string]string) error {
	if len(m.warnings) == 0 {
		return nil
	}
	text, err := json.Marshal(m.warnings)
	meta["warnings"] = string(text)
	return err
}

func (m *Model) decodeWarnings(meta map[string]string) error {
	if json.Unmarshal([]byte(cmp.Or(meta["warnings"], "null")), &m.warnings) != nil {
		return errors.New("its warnings cannot be read")
	}
	return nil
}
