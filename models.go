package wary

import (
	"fmt"
	"slices"
	"time"

	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/plan"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

// A KeptModel describes a model that an agent can go back to.
type KeptModel struct {
	Number int       `json:"number"` // from 1, in the order in which they came
	Time   time.Time `json:"time"`
	Origin string    `json:"origin"` // start, equations, refit or loaded
	Step   int       `json:"step"`   // real steps of the run at that time
	Rows   int       `json:"rows"`   // that it was fitted on

	InUse    bool   `json:"in_use"`
	Proposed bool   `json:"proposed"`          // it awaits approval
	Finding  string `json:"finding,omitempty"` // why wary will not plan on it

	// Scores has one for each state, over every step of the forecasts that the
	// model made while it was in use or proposed.
	Scores []Score `json:"scores,omitempty"`

	entry, root *entry
}

// Load returns the model. It may be called from any goroutine, and so can spare
// [Agent.UseModel] the wait for the disk, and for the study of the model's responses.
func (k KeptModel) Load() (*dynamics.Model, error) {
	if k.entry == nil {
		return nil, bad.Input("the KeptModel did not come from Models")
	}
	if k.root != nil {
		_, _ = k.root.load() // UseModel says if it cannot be read
	}
	m, err := k.entry.load()
	if err == nil {
		plan.Ready(m)
	}
	return (*dynamics.Model)(m), err
}

// Models lists the kept models, oldest first. There are at most 20: the first, the
// latest few, and others ever further apart. [Agent.Run] adds only its latest.
func (a *Agent) Models() (all []KeptModel) {
	if a.learner == nil {
		return nil
	}
	s := a.learner.archive
	for _, e := range s.entries {
		k := KeptModel{
			Number: e.Number, Time: e.Time, Origin: e.Origin, Step: e.Step, Rows: e.Rows, Finding: e.Finding,
			InUse: e == s.inUse, Proposed: e == s.proposed, Scores: scored(e.scores), entry: e,
		}
		if s.inUse == nil || e.Root != s.inUse.Root {
			k.root = s.find(e.Root)
		}
		all = append(all, k)
	}
	return all
}

// UseModel goes back to a kept model, or approves a proposed one, from the next Step.
// Refits go on from it, and will replace it unless learning is frozen or needs approval.
func (a *Agent) UseModel(number int) error {
	if err := a.usable(); err != nil {
		return err
	}
	e := a.learner.archive.find(number)
	if e == nil {
		return bad.Input("model %d is not among those that are kept", number)
	}
	if e.Finding != "" && !a.problem.Planner.AllowUnidentified {
		return bad.Input("%s", refusal(e.Finding))
	}
	m, err := e.load()
	if err != nil {
		return err
	}
	return a.choose(e, m, fmt.Sprintf("Model %d was chosen", number))
}

// SetModel plans on a model that was fitted elsewhere from the next Step, and keeps
// it with the others. As with [Options.Model], refits go on from it and from its
// rows. If it is refused, nothing changes.
func (a *Agent) SetModel(model *dynamics.Model) error {
	if err := a.usable(); err != nil {
		return err
	}
	m := (*ensemble.Model)(model)
	if m == nil || m.Members() == 0 {
		return bad.Input("the model has not been fitted")
	}
	if err := a.suits(m); err != nil {
		return err
	}
	if finding := unidentified(m, a.problem); finding != "" && a.vets(m) {
		return bad.Input("%s", refusal(finding))
	}
	m = m.Subset(0, m.Members()) // whose count of steps starts over
	e := a.learner.archive.newEntry(m, loaded, a.learner.Steps)
	return a.choose(e, m, fmt.Sprintf("Model %d was loaded", e.Number))
}

// suits says why a model cannot be planned on for this problem, if it cannot.
func (a *Agent) suits(m *ensemble.Model) error {
	switch {
	case a.options.TrueModel || len(a.options.Simulators) > 0:
		return bad.Input("the agent plans on a simulator, and so takes no fitted model")
	case a.learner.reward && !m.Training().Reward:
		return errNoReward
	}
	return m.Fits(a.problem)
}

var errNoReward = bad.Input("the problem has no reward, and the model has not learned one; give a reward formula")

// choose puts the user's choice to use, or changes nothing.
func (a *Agent) choose(e *entry, m *ensemble.Model, message string) error {
	l, s := a.learner, a.learner.archive
	if err := a.suits(m); err != nil {
		return err
	}
	data := l.data
	if s.inUse == nil || e.Root != s.inUse.Root {
		var root *ensemble.Model
		if e.Root == e.Number {
			root = m
		} else if kept := s.find(e.Root); kept != nil {
			var err error
			if root, err = kept.load(); err != nil {
				return err
			}
		}
		data = a.withSample(data, root)
	}
	next := newLearnedModel(m, data, l.fitted)
	if err := a.controller.use(next); err != nil {
		return err
	}
	if err := a.journal.commit(rundir.Event{Kind: rundir.ModelEvent, Model: e.Number, Message: message}); err != nil {
		return err // and the next Step hands the planner the old model again
	}
	if e == s.proposed {
		l.Fits++
	}
	l.job.abandon()
	l.keep(data)
	l.latest, l.fitted, l.model, l.proposal = m, next, next, nil
	l.finding, l.failure, l.spoiled, l.vetting, l.outdated, l.fittedAt = "", nil, false, false, false, l.Steps
	if s.inUse, s.proposed, s.chosenAt = e, nil, l.Steps; !slices.Contains(s.entries, e) {
		s.add(e)
	}
	for _, kept := range s.entries {
		kept.unload()
	}
	s.save(true)
	return nil
}
