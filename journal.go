package wary

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/watch"
)

// The journal keeps the record of a run: in the log and, if there is one, in
// the run's folder.
type journal struct {
	log    *slog.Logger
	dir    *rundir.Dir  // nil if the run is not kept
	board  *watch.Board // nil without a live page
	policy Source       // of the episode that Run has under way, if any

	rows      int         // recorded so far
	running   bool        // no event has told of an end since the last of them
	resumed   *resumption // nil once it is recorded
	permitted bool        // by the plant, when it last said
	backlog   backlog

	measured rundir.Measured
	acted    rundir.Acted
	advised  []float64
	warned   map[string]bool
	faults   int // begun and ended
}

func newJournal(log *slog.Logger) *journal {
	return &journal{log: log, board: watch.Behind(log), warned: map[string]bool{}, permitted: true, backlog: backlog{log: log}}
}

// record writes a moment, and completes the row before it.
func (j *journal) record(now *moment) error {
	if now.repeat {
		return nil
	}
	if j.dir == nil {
		j.rows = now.row
		return nil
	}
	if err := j.settle(); err != nil {
		return err
	}
	if err := j.dir.SetTables(now.tables.sent); err != nil {
		return err
	}
	j.measured = now.measured()
	done := &j.acted
	if done.Action, done.NoLearn = nil, now.noLearn; now.linked {
		done.Action, done.Policy, done.Reward, done.Terminated = now.previous, string(j.policy), now.transition.reward, now.transition.terminated
	}
	err := j.dir.Record(done, &j.measured)
	if err == nil {
		j.rows, j.running = now.row, true
	}
	if j.dir.Rescued() {
		j.warn("another program deleted or replaced " + rundir.TransitionsFile + ", so it was written again whole; what stood in its place, if anything, is beside it")
	}
	return err
}

// report names the faults that begin or end at a moment.
func (j *journal) report(now *moment) {
	if now.repeat {
		return
	}
	j.notePermission(now)
	for _, e := range now.faults.events {
		text := fmt.Sprintf("fault at step %d: %s", e.Step, e.Message)
		if e.Cleared != nil {
			text = fmt.Sprintf("the fault in %s (%s, from step %d) cleared at step %d", e.Variable, e.Kind, e.Step, *e.Cleared)
		}
		j.log.Warn(text)
		if j.faults++; j.faults <= maxFaultLines {
			j.keep(text)
		}
		j.keepEvent(e)
	}
}

// keepEvent only logs a failure, since the row is recorded and the plant awaits its action.
func (j *journal) keepEvent(e event) {
	if j.dir == nil {
		return
	}
	if err := j.dir.AddFault(e); err != nil {
		j.log.Error("a fault was not saved", "error", err)
	}
}

// note holds a decision until the next moment says what came of it.
func (j *journal) note(d *decision) {
	source, mode := string(d.Source), modeOf(d.Advisory)
	if mode == string(Advise) {
		source = rundir.External
	}
	if source == string(Fallback) && j.acted.Source != source {
		j.mention(rundir.Event{Row: j.rows, Kind: rundir.FallbackEvent, Message: d.Reason})
	}
	j.acted = rundir.Acted{Source: source, Mode: mode, Expected: math.NaN(), Novelty: math.NaN(), PlanMS: math.NaN()}
	if j.advised = append(j.advised[:0], d.Action...); d.Action != nil {
		j.acted.Adviser, j.acted.Advised = string(d.Source), j.advised
	}
	if d.plan != nil {
		j.acted.Expected, j.acted.Novelty, j.acted.PlanMS = d.plan.J, d.novelty, d.planMS
	}
}

// saveReply keeps a live plant's answer for a restart. An episode of Run has no
// need of that, since it would be run again.
func (j *journal) saveReply(r *reply) error {
	if j.dir == nil || j.policy != "" {
		return nil
	}
	return j.dir.SetReply(r)
}

func (j *journal) endEpisode(e Episode) error {
	if j.dir == nil {
		return nil
	}
	return errors.Join(j.endRow(), j.dir.AddEpisode(e))
}

// endRow leaves the last row with its advice, and no action.
func (j *journal) endRow() error {
	j.acted.Action = nil
	return j.dir.EndEpisode(&j.acted)
}

// A warnFunc gives a warning. The details are keys and values, as for slog.
type warnFunc func(message string, details ...any)

// What a sitting may add to warnings.log.
const maxWarnings, maxFaultLines = 100, 1000

// warn logs a message the first time, and keeps it in the run's folder.
func (j *journal) warn(message string, details ...any) {
	if j.warned[message] || len(j.warned) == maxWarnings {
		return
	}
	j.warned[message] = true
	j.log.Warn(message, details...)
	var pairs []string
	for pair := range slices.Chunk(details, 2) {
		if v, ok := pair[1].(float64); ok {
			pair[1] = fmt.Sprintf("%.4g", v)
		}
		pairs = append(pairs, fmt.Sprint(pair[0], "=", pair[1]))
	}
	if pairs != nil {
		message += " (" + strings.Join(pairs, ", ") + ")"
	}
	j.keep(message)
}

func (j *journal) keep(line string) {
	if j.dir == nil {
		return
	}
	if err := rundir.Warn(j.dir.Path(""), line); err != nil {
		j.log.Error("a warning was not saved", "error", err)
	}
}

func (j *journal) close() error {
	if j.dir == nil {
		return nil
	}
	j.end(nil)
	return errors.Join(j.backlog.wait(), j.endRow(), j.dir.Close())
}
