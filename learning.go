package wary

import (
	"fmt"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/model/ensemble"
)

// Learning says what becomes of refits. Transitions are kept in any case.
type Learning string

// The ways of learning.
const (
	LearnOn      Learning = "on"      // a refit that is admitted comes into use
	LearnApprove Learning = "approve" // it is proposed, and waits for [Agent.UseModel]
	LearnFrozen  Learning = "frozen"  // there are none
)

// Learning returns the way of learning, which is LearnOn until it is set. It survives a resume.
func (a *Agent) Learning() Learning {
	if a.learner == nil {
		return ""
	}
	return a.learner.learning
}

// SetLearning changes the way of learning. It applies to a refit that is under way too.
func (a *Agent) SetLearning(way Learning) error {
	if err := a.usable(); err != nil {
		return err
	}
	message, known := map[Learning]string{LearnOn: "Learning is on", LearnApprove: "Refits need approval", LearnFrozen: "Learning is frozen"}[way]
	l := a.learner
	switch {
	case !known:
		return bad.Input("learning is %.40q; it must be %q, %q or %q", string(way), LearnOn, LearnApprove, LearnFrozen)
	case way == l.learning:
		return nil
	}
	if err := a.journal.commit(rundir.Event{Kind: rundir.LearningEvent, Learning: string(way), Message: message}); err != nil {
		return err
	}
	if l.learning = way; way == LearnFrozen {
		l.job.abandon()
	}
	return nil
}

// Exclude keeps the rows from first to last out of training, as [Decision.Row]
// numbers them, and has the model refitted without them. They stay in the record.
// It returns how many transitions left the training data.
func (a *Agent) Exclude(first, last int) (transitions int, err error) {
	if err := a.usable(); err != nil {
		return 0, err
	}
	if rows := a.observer.now.row; first < 1 || last < first || last > rows {
		return 0, bad.Input("rows %d to %d are not a stretch of the run, whose rows are 1 to %d", first, last, rows)
	}
	e := rundir.Event{Kind: rundir.ExclusionEvent, Rows: []int{first, last}, Message: fmt.Sprintf("Rows %d to %d are kept out of training", first, last)}
	if err := a.journal.commit(e); err != nil {
		return 0, err
	}
	l := a.learner
	if transitions = l.exclude(first, last); transitions > 0 {
		l.job.abandon()
		l.outdated = true
	}
	return transitions, nil
}

// exclude drops each transition that begins or ends at one of some rows, and counts them.
func (l *learner) exclude(first, last int) int {
	before := l.rows
	l.keep(l.data.Without(first-1, last))
	l.excluded = max(l.excluded, last)
	return before - l.rows
}

// withSample returns the run's own transitions, after the training rows that a model
// from elsewhere carries. The model may be nil. One that wary refuses gives no rows: they
// show no effect, and noise on their actions would drown that of a test.
func (a *Agent) withSample(d *series.Data, m *ensemble.Model) *series.Data {
	all := &series.Data{States: d.States, Inputs: d.Inputs}
	if m != nil && !(a.vets(m) && unidentified(m, a.problem) != "") {
		all.Episodes = slices.Clone(m.Sample().Episodes)
	}
	for e := range all.Episodes {
		all.Episodes[e].Row = 0 // any that it has is another run's
	}
	for _, e := range d.Episodes {
		if e.Row > 0 {
			all.Episodes = append(all.Episodes, e)
		}
	}
	return all
}
