package tensorboard

import "github.com/wary/wary"

// AddEpisode records an episode's figures, at the run's count of real steps.
func (w *Writer) AddEpisode(e wary.Episode) error {
	var past int
	for _, v := range e.Violations {
		past += v.Steps
	}
	scalars := map[string]float64{
		"return/" + string(e.Policy): e.Return,
		"episode/steps":              float64(e.Steps),
		"episode/past_limit":         float64(past),
		"episode/fallbacks":          float64(e.Fallbacks),
	}
	if e.PlanMS != nil {
		scalars["planner/plan_ms"] = *e.PlanMS
	}
	if e.Optimism != nil {
		scalars["planner/optimism"] = *e.Optimism
	}
	return w.add(e.TotalSteps, scalars)
}
