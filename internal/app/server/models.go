package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

const maxModel = 256 << 20

var errNotKept = errors.New("no such model")

// Models is the reply of the routes that list or choose models, or change how they are learned.
type Models struct {
	Learning  wary.Learning    `json:"learning"`
	Models    []wary.KeptModel `json:"models"`
	Forecasts []wary.Score     `json:"forecasts"`
}

func (s *Server) models() Models {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Models{s.agent.Learning(), append([]wary.KeptModel{}, s.agent.Models()...), append([]wary.Score{}, s.agent.Forecasts()...)}
}

func (s *Server) getModels(*http.Request, []byte) (any, error) { return s.models(), nil }

func (s *Server) changeModels(work func() error) (any, error) {
	err := s.change(work)
	return s.models(), err
}

func (s *Server) useModel(r *http.Request, _ []byte) (any, error) {
	kept, name := s.models().Models, r.PathValue("number")
	i := slices.IndexFunc(kept, func(k wary.KeptModel) bool { return strconv.Itoa(k.Number) == name })
	if i < 0 {
		var numbers []int
		for _, k := range kept {
			numbers = append(numbers, k.Number)
		}
		return nil, fmt.Errorf("%w as %.20q; the kept ones are %v", errNotKept, name, numbers)
	}
	if _, err := kept[i].Load(); err != nil {
		return nil, err
	}
	return s.changeModels(func() error { return s.agent.UseModel(kept[i].Number) })
}

func (s *Server) postModel(_ *http.Request, body []byte) (any, error) {
	m, err := ensemble.Decode(body)
	if err != nil {
		return nil, bad.Input("the body must be a model's file: %w", err)
	}
	plan.Ready(m) // while steps go on
	return s.changeModels(func() error { return s.agent.SetModel((*dynamics.Model)(m)) })
}

func (s *Server) putLearning(_ *http.Request, body []byte) (any, error) {
	var asked struct {
		Learning wary.Learning `json:"learning"`
	}
	if err := decode(body, &asked, `{"learning": "frozen"}`); err != nil {
		return nil, err
	}
	return s.changeModels(func() error { return s.agent.SetLearning(asked.Learning) })
}

// A Stretch names rows of the run by the first and the last value of one field.
type Stretch struct {
	Rows []int     `json:"rows,omitempty"`
	Seq  []int64   `json:"seq,omitempty"`
	Time []float64 `json:"time,omitempty"`
}

// Excluded is the reply of /v1/exclusions.
type Excluded struct {
	Rows        []int `json:"rows"`
	Transitions int   `json:"transitions"` // that left the training data
}

func (s *Server) postExclusion(_ *http.Request, body []byte) (any, error) {
	var asked Stretch
	if err := decode(body, &asked, `{"seq": [1200, 1450]}`); err != nil {
		return nil, err
	}
	rows, err := s.rowsOf(asked)
	if err != nil {
		return nil, err
	}
	reply := Excluded{Rows: rows}
	err = s.change(func() (err error) {
		reply.Transitions, err = s.agent.Exclude(rows[0], rows[1])
		return err
	})
	return reply, err
}

// rowsOf finds a stretch in the record. Where the plant's count or clock has started
// over, the latest that fits is meant.
func (s *Server) rowsOf(asked Stretch) (rows []int, err error) {
	lengths := []int{len(asked.Rows), len(asked.Seq), len(asked.Time)}
	switch slices.Sort(lengths); {
	case !slices.Equal(lengths, []int{0, 0, 2}):
		return nil, bad.Input(`give one of rows, seq and time, with its first and last value, as in {"seq": [1200, 1450]}`)
	case len(asked.Rows) > 0:
		return asked.Rows, nil
	case s.dir == "":
		return nil, bad.Input("without --out there is no record in which to find a seq or a time; give rows, which count the observations from 1")
	}
	s.mu.Lock()
	p := s.problem
	s.mu.Unlock()
	number, seq, time := 0, int64(0), 0.0 // of the row before
	for row, err := range rundir.Rows(s.dir, p) {
		if err != nil {
			return nil, err
		}
		number++
		var within, again bool
		if len(asked.Time) > 0 {
			within, again, time = asked.Time[0] <= row.Time && row.Time <= asked.Time[1], row.Time < time, row.Time
		} else if row.Seq != nil {
			within, again, seq = asked.Seq[0] <= *row.Seq && *row.Seq <= asked.Seq[1], *row.Seq < seq, *row.Seq
		}
		if within && (rows == nil || again || rows[1] < number-1) {
			rows = []int{number, number}
		} else if within {
			rows[1] = number
		}
	}
	if rows == nil {
		return nil, bad.Input("no row of %s lies in that stretch", rundir.TransitionsFile)
	}
	return rows, nil
}
