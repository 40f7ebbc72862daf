package report

import (
	"fmt"
	"slices"

	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

// scoreTable says how forecasts came true: for each state, one step ahead and as far ahead as they were scored.
func scoreTable(p *problem.Problem, scores []rundir.Score) (table [][]string) {
	for _, state := range shown(p.States) {
		own := slices.DeleteFunc(slices.Clone(scores), func(s rundir.Score) bool { return s.State != state.Name || s.Count == 0 })
		if len(own) > 2 {
			own = slices.Delete(own, 1, len(own)-1)
		}
		for _, s := range own {
			table = append(table, []string{withUnit(state.Name, state.Unit), fmt.Sprint(s.Ahead), number(s.RMSE), number(s.Unchanged)})
		}
	}
	if table == nil {
		return nil
	}
	return slices.Insert(table, 0, []string{"state", "steps ahead", "RMS error", "of a held reading"})
}

func (r *record) forecasts() section {
	return section{
		Title: "How forecasts came true", Table: scoreTable(r.problem, r.scores),
		Text: "The last few hundred forecasts, each scored as its readings came. While the plant moves, a useful model does clearly better than holding the reading.",
	}
}
