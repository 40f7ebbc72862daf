package assess

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/effect"
	"github.com/wary/wary/internal/model/ensemble"
)

// FeedbackNote says how to read the scores of a Report with Feedback.
const FeedbackNote = "These rows were made under feedback, so their later actions betray later disturbances, and scores beyond " +
	"1 step favour a model that has learned the controller. So the verdict also compares step responses with those that the rows show."

// underFeedback returns a test of step k+1 that is fair on rows made under a
// controller, given the test of the forecasts' errors.
//
// There the right model's errors are the disturbances that the controller
// rejected, and may well be larger than a biased model's. So the model's step
// responses must agree with those that the rows show, and if they do, it may err
// as much as the linear model does.
func (r *Report) underFeedback(m *ensemble.Model, d *series.Data, study *effect.Study, steps int, errorFault func(k int) string) func(k int) string {
	if !slices.Contains(slices.Concat(study.Findings...), effect.Seen) {
		return func(k int) string {
			if k == 0 && r.Effects != nil { // the training data vouches for cause and effect
				return errorFault(k)
			}
			return "these rows cannot vouch for it, since their actions merely follow the states"
		}
	}
	disagreements := compareResponses(m, d, study, steps, func(s int) bool { return study.Linear.Rivals(s, float64(r.States[s].RMSE.Ahead[0])) })
	return func(k int) string {
		const about = 1.25
		for i, s := range r.States {
			bar := s.Linear.Ahead[k]
			if k == 0 { // a controller may leave a state little spread but its sensor's noise
				bar = Number(study.Linear.Residual(i))
			}
			if s.RMSE.Ahead[k] > about*bar {
				return cmp.Or(disagreements[k], errorFault(k))
			}
		}
		return disagreements[k]
	}
}

// compareResponses says, for each step ahead, how a model's step responses differ from
// those that the rows show, if they first do so there. Only some states count.
func compareResponses(m *ensemble.Model, d *series.Data, study *effect.Study, steps int, counts func(state int) bool) []string {
	p := m.Problem()
	disagreements := make([]string, steps)
	for a, findings := range study.Findings {
		for s, own := range m.StepResponses(d, a, steps) {
			if findings[s] != effect.Seen || !counts(s) {
				continue
			}
			shown, deviation := study.Linear.Curve(a, s)
			if k := firstDisagreement(own.Curve, shown, deviation); k >= 0 {
				text := fmt.Sprintf("its response of %s to %s after %s is %v, where these rows show %v",
					p.States[s].Name, p.Actions[a].Name, duration(k+1, 0), Number(own.Mean[k]), Number(shown[k]))
				if k < Horizon { // so wrong a gain spoils even the first action of a plan
					k = 0
				}
				disagreements[k] = text
			}
		}
	}
	return disagreements
}

// Contradiction says how some rows contradict a model's response to an action, where
// a linear model predicts them better. Otherwise it returns "".
func Contradiction(ctx context.Context, m *ensemble.Model, d *series.Data, workers *pool.Pool) string {
	r, err := evaluate(ctx, m, d, make([]int, len(d.Episodes)), []int{1}, workers)
	if err != nil {
		return ""
	}
	filled := m.Filled(d)
	study := effect.Examine(m.Problem(), filled, effect.FewestSteps)
	better := func(s int) bool { return study.Linear.Residual(s) < float64(r.States[s].RMSE.Ahead[0]) }
	return compareResponses(m, filled, study, effect.FewestSteps, better)[0]
}

// firstDisagreement returns the first index at which a model's response is both
// surely and materially off the one that the rows show, or -1.
func firstDisagreement(own effect.Curve, shown, deviation []float64) int {
	const surely, materially, negligibly = 3, 0.25, 0.05
	size := func(steps int) float64 { return floats.Norm(shown[:min(steps, len(shown))], math.Inf(1)) }
	for k, mean := range own.Mean {
		// The linear model blurs a long dead time, so the size is that of a little later.
		if math.Abs(mean-shown[k]) > surely*deviation[k]+max(materially*size(1+k+k/2), negligibly*size(k+Horizon)) {
			return k
		}
	}
	return -1
}
