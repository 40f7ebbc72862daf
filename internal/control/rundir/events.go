package rundir

import (
	"iter"
	"path/filepath"
	"time"

	"github.com/wary/wary/internal/control/tuning"
)

// An Event is a line of events.jsonl: a change in how the run is controlled.
// Besides the first four fields, it has those of its kind.
type Event struct {
	Row     int       `json:"row"` // the first of transitions.csv whose decision it governs, from 1
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"kind"`
	Message string    `json:"message"`

	Modes     map[string]string `json:"modes,omitempty"` // of every action
	Permitted *bool             `json:"permitted,omitempty"`

	// The new settings are the last ones with Set or, after a restart, those in File.
	// Tuned is how they differ from the problem that wary was started with.
	Changes tuning.Changes `json:"changes,omitempty"`
	Set     []string       `json:"set,omitempty"`
	File    string         `json:"file,omitempty"`
	Tuned   tuning.Changes `json:"tuned,omitempty"`

	Status BusStatus `json:"status,omitempty"`

	Model    int    `json:"model,omitempty"` // its number
	Learning string `json:"learning,omitempty"`
	Rows     []int  `json:"rows,omitempty"` // the first and the last that are kept out of training
}

// An EventKind says what changed.
type EventKind string

// The kinds of event.
const (
	StartEvent      EventKind = "start" // of a sitting
	StopEvent       EventKind = "stop"  // it ended as it should; like the next two, this names the last row
	InterruptEvent  EventKind = "interrupt"
	FailureEvent    EventKind = "failure"
	FallbackEvent   EventKind = "fallback" // it began to act; the message is the reason
	ModeEvent       EventKind = "mode"
	PermissionEvent EventKind = "permission" // the plant gave or withdrew it
	SettingsEvent   EventKind = "settings"
	RefitEvent      EventKind = "refit"    // a fit of the run came into use
	ProposalEvent   EventKind = "proposal" // one awaits approval
	ModelEvent      EventKind = "model"    // the user chose or loaded a model
	LearningEvent   EventKind = "learning"
	ExclusionEvent  EventKind = "exclusion"
	BusEvent        EventKind = "bus" // its status changed
)

// AddEvent appends an event.
func (d *Dir) AddEvent(e Event) error { return d.events.appendJSON(e) }

// SyncEvents returns once the events so far would survive a power cut. It may be
// called while another goroutine records.
func (d *Dir) SyncEvents() error {
	d.events.swap.Lock()
	defer d.events.swap.Unlock()
	return d.events.file.Sync()
}

// Events reads a run's events in order, even while it is running. After an error it stops.
func Events(dir string) iter.Seq2[Event, error] { return lines[Event](filepath.Join(dir, EventsFile)) }
