package wary

import (
	"fmt"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/tuning"
)

// A history is what the events of earlier sittings leave in force.
type history struct {
	modes    map[string]string // nil if none was ever set
	withheld bool

	retuned bool           // the settings have changed since the first row
	tuned   tuning.Changes // from the problem that wary was given

	setAt int      // the row from which the last settings apply
	set   []string // all that were given for that row

	learning Learning
	excluded [][]int // first and last rows
	models   int     // the last number given to one
}

func readHistory(o *Options) (h history, err error) {
	if h.learning = LearnOn; !o.Resume {
		return h, nil
	}
	for e, err := range rundir.Events(o.Dir) {
		if err != nil {
			return h, fmt.Errorf("%w; delete that line to go on with the run", err)
		}
		switch h.models = max(h.models, e.Model); e.Kind {
		case rundir.ModeEvent:
			h.modes = e.Modes
		case rundir.PermissionEvent:
			h.withheld = e.Permitted != nil && !*e.Permitted
		case rundir.SettingsEvent:
			if e.Row != h.setAt {
				h.set = nil
			}
			h.retuned, h.tuned, h.setAt, h.set = true, e.Tuned, e.Row, append(h.set, e.Set...)
		case rundir.LearningEvent:
			h.learning = Learning(e.Learning)
		case rundir.ExclusionEvent:
			if len(e.Rows) == 2 {
				h.excluded = append(h.excluded, e.Rows)
			}
		}
	}
	return h, nil
}
