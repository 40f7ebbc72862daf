package server

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/wary/wary/internal/control/tuning"
	"github.com/wary/wary/internal/input/wire"
)

// Tuned is the reply of a change of settings.
type Tuned struct {
	Changes tuning.Changes `json:"changes"`
}

// getSettings gives those that can change, in the form that patchSettings takes.
func (s *Server) getSettings(*http.Request, []byte) (any, error) {
	s.mu.Lock()
	p := s.problem
	s.mu.Unlock()
	settings := map[string]any{}
	for key, text := range tuning.Values(p) {
		if !tuning.Live(key) {
			continue
		}
		var parsed struct{ V any }
		if err := toml.Unmarshal([]byte("V = "+text), &parsed); err != nil {
			return nil, err
		}
		settings[key] = finite(parsed.V)
	}
	return settings, nil
}

// finite spells out the infinities, which JSON lacks.
func finite(value any) any {
	switch v := value.(type) {
	case float64:
		if math.IsInf(v, 0) {
			return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(v, 'g', -1, 64), "+"))
		}
	case []any:
		for i := range v {
			v[i] = finite(v[i])
		}
	}
	return value
}

func (s *Server) patchSettings(_ *http.Request, body []byte) (any, error) {
	var asked map[string]any
	if err := decode(body, &asked, `{"planner.caution": 1}`); err != nil {
		return nil, err
	}
	settings := overrides("", asked)
	var reply Tuned
	err := s.change(func() error {
		was := s.problem
		if s.bus != nil {
			p, err := tuning.Apply(was, settings)
			if err == nil {
				err = s.bus.Admit(p)
			}
			if err != nil {
				return err
			}
		}
		if err := s.agent.Tune(settings...); err != nil {
			return err
		}
		s.problem = s.agent.Problem()
		s.decoder.Store(wire.NewDecoder(s.problem))
		s.metrics.watchLimits(s.problem)
		reply.Changes = tuning.Between(was, s.problem)
		return nil
	})
	return reply, err
}

// overrides returns an object's values as KEY=VALUE. A string is read as --set
// would read it, null unsets a key, and an object holds the keys below its own.
func overrides(prefix string, object map[string]any) (settings []string) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		switch v := object[key].(type) {
		case nil:
			settings = append(settings, prefix+key+"=default")
		case string:
			settings = append(settings, prefix+key+"="+v)
		case map[string]any:
			settings = append(settings, overrides(prefix+key+".", v)...)
		default:
			text, _ := json.Marshal(v) // it came from JSON, and is TOML too
			settings = append(settings, prefix+key+"="+strings.NewReplacer(`"inf"`, "inf", `"-inf"`, "-inf").Replace(string(text)))
		}
	}
	return settings
}
