package wary

import (
	"context"
	"errors"
	"time"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

// NoteBus puts a change in the connection to the plant among the run's events, for
// the report. The status is "ok", or a word for what is wrong, such as "disconnected".
func (a *Agent) NoteBus(status, message string) {
	if a.usable() == nil {
		a.journal.mention(rundir.Event{Kind: rundir.BusEvent, Status: rundir.BusStatus(status), Message: message})
	}
}

// tell adds an event that governs the next row, unless it names another.
func (j *journal) tell(e rundir.Event) error {
	if e.Time = time.Now().UTC().Truncate(time.Millisecond); e.Row == 0 {
		e.Row = j.rows + 1
	}
	if j.dir != nil {
		if err := j.dir.AddEvent(e); err != nil {
			return err
		}
	}
	j.board.Tell(e)
	return nil
}

// mention is tell for what has happened whether or not it can be written down.
func (j *journal) mention(e rundir.Event) {
	if err := j.tell(e); err != nil {
		j.log.Error("an event was not saved", "event", e.Message, "error", err)
	}
}

// commit is tell for a change that the user asked for, which is logged and soon synced.
func (j *journal) commit(e rundir.Event) error {
	if err := j.tell(e); err != nil {
		return err
	}
	j.log.Info(e.Message)
	if j.dir != nil {
		j.backlog.add(j.dir.SyncEvents)
	}
	return nil
}

// notePermission tells when the plant gives or withdraws it.
func (j *journal) notePermission(now *moment) {
	if j.permitted != now.withheld {
		return
	}
	e := rundir.Event{Row: now.row, Kind: rundir.PermissionEvent, Permitted: new(!now.withheld), Message: "The plant gave its permission"}
	if j.permitted = !now.withheld; now.withheld {
		e.Message = "The plant withdrew its permission"
	}
	j.log.Info(e.Message)
	j.mention(e)
}

// begin notes the start of a sitting, in a folder that has so many rows.
func (j *journal) begin(rows int) {
	j.rows, j.running = rows, true
	if rows == 0 {
		j.mention(rundir.Event{Kind: rundir.StartEvent, Message: "The run started"})
	} else {
		j.mention(rundir.Event{Kind: rundir.StartEvent, Message: "The run resumed"})
	}
}

// end notes why control has ceased, once.
func (j *journal) end(cause error) {
	if !j.running {
		return
	}
	e := rundir.Event{Row: max(j.rows, 1), Kind: rundir.StopEvent, Message: "The run stopped"}
	if errors.Is(cause, context.Canceled) {
		e.Kind, e.Message = rundir.InterruptEvent, "The run was interrupted"
	} else if cause != nil {
		e.Kind, e.Message = rundir.FailureEvent, "The run failed: "+cause.Error()
	}
	j.running = false
	j.mention(e)
}

// retune records a change of settings, which leads to p.
func (j *journal) retune(e rundir.Event, p *problem.Problem) error {
	if err := j.settle(); err != nil {
		return err
	}
	if err := j.commit(e); err != nil || j.dir == nil {
		return err
	}
	j.backlog.add(func() error {
		if err := j.dir.KeepFirstSettings(); err != nil {
			return err
		}
		return j.dir.SetProblem(p)
	})
	return nil
}

// A resumption is the settings with which a run resumes. They reach the folder with
// the first row that they govern, so that a start that comes to nothing changes nothing.
type resumption struct {
	problem *problem.Problem
	event   rundir.Event
	retuned bool // the run's settings have changed before
}

// settle records the settings with which the run resumed, unless that is done.
func (j *journal) settle() (err error) {
	r := j.resumed
	if r == nil {
		return nil
	}
	changed := len(r.event.Changes) > 0 && (j.rows > 0 || r.retuned)
	if changed || r.retuned {
		if err := j.dir.KeepFirstSettings(); err != nil {
			return err
		}
	}
	if changed {
		if r.event.File, err = j.dir.KeepSettings(j.rows+1, r.problem); err != nil {
			return err
		}
		if err := j.tell(r.event); err != nil {
			return err
		}
		r.event.Changes = nil
	}
	if err = j.dir.SetProblem(r.problem); err == nil {
		j.resumed = nil
	}
	return err
}
