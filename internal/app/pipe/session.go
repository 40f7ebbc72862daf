package pipe

import (
	"errors"
	"log/slog"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/input/gym"
	"github.com/wary/wary/internal/input/wire"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

// A session holds one agent, or one model.
type session struct {
	link *link
	log  *slog.Logger

	problem *problem.Problem
	workers int
	model   *dynamics.Model
	warned  bool // of a forecast with too short a past

	agent    *wary.Agent
	decoder  *wire.Decoder
	borrowed bool       // the plant is an environment that Python holds
	conn     plant.Conn // or else the problem's own, once it has been opened
}

// A request has the arguments of every operation, under the names that Python gives them.
type request struct {
	message

	Problem string   `json:"problem"` // as on the command line
	Text    string   `json:"text"`    // in its place, a problem file's
	Set     []string `json:"set"`
	Seed    uint64   `json:"seed"`
	Workers int      `json:"workers"`
	Path    string   `json:"path"` // of a model

	Out         string           `json:"out"`
	Resume      bool             `json:"resume"`
	Environment *gym.Environment `json:"environment"`
	Episodes    int              `json:"episodes"`

	Logs     []string `json:"logs"`
	Bare     bool     `json:"bare"` // they have a column for each variable, by its name, and no other
	Start    int      `json:"start"`
	Stop     int      `json:"stop"`
	Steps    int      `json:"steps"`
	Horizons []int    `json:"horizons"`

	State       [][]*float64 `json:"state"` // nil for no reading
	Action      [][]*float64 `json:"action"`
	Disturbance [][]*float64 `json:"disturbance"`
}

func (r *request) loadProblem() (*problem.Problem, error) {
	if r.Problem == "" {
		return problem.Parse("problem", []byte(r.Text), r.Set...)
	}
	return source.Load(r.Problem, r.Set)
}

// noTime, as log.time, says that no column is the time.
const noTime = "none"

// A description tells Python what it needs to know of a problem.
type description struct {
	States       []string `json:"states"`
	Actions      []string `json:"actions"`
	Disturbances []string `json:"disturbances"`
	Decimal      string   `json:"decimal"`
	Timed        bool     `json:"timed"` // logs have a column that shows their breaks

	Seq *int64 `json:"seq"` // an agent's last

	History int    `json:"history"` // these are a model's
	Members int    `json:"members"`
	Finding string `json:"finding"`
}

func (s *session) describe() description {
	p := s.problem
	d := description{States: p.StateNames(), Actions: p.ActionNames(), Disturbances: p.DisturbanceNames(), Decimal: p.Log.Decimal}
	d.Timed = p.Log.Time != "" && p.Log.Time != noTime || p.Log.Episode != ""
	if s.model != nil {
		d.History, d.Members, d.Finding = s.model.History(), s.model.Members(), s.model.Finding()
	}
	if s.agent != nil {
		if seq, ok := s.agent.LastSeq(); ok {
			d.Seq = &seq
		}
	}
	return d
}

func (s *session) close() error {
	err := s.agent.Close()
	if s.conn != nil {
		err = errors.Join(err, s.conn.Close())
	}
	return err
}
