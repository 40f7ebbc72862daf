package assess

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/model/effect"
	"github.com/wary/wary/internal/model/ensemble"
)

// The first two are shares of a state's spread in the training rows.
const (
	tooLarge   = 0.5 // a quarter of the variance is left unexplained
	negligible = 0.1 // below this, losing to the last value is no fault
	clearly    = 1.1 // a smaller loss to the last value may be chance
	tooNarrow  = 0.7 // coverage of a band that should not be believed
)

// Shares of the rows that are novel.
const allNovel, mostlyNovel = 0.9, 0.5

// judge fills in Trusted and Verdict, given the rows that were scored.
func (r *Report) judge(m *ensemble.Model, d *series.Data) {
	spreads, scored := spreads(m), 0
	for scored < r.Furthest() && slices.ContainsFunc(r.States, func(s State) bool { return s.Hold.Ahead[scored].Defined() }) {
		scored++
	}
	faultAt := func(k int) string {
		fault := r.fault(spreads, func(c *Curve) Number { return c.Ahead[k] })
		if k == 0 && fault != "" {
			return "even 1 step ahead, " + fault
		}
		return fault
	}
	if scored > 0 {
		steps := max(scored, effect.FewestSteps)
		study := effect.Examine(m.Problem(), d, steps)
		if r.Feedback = study.Closed; r.Feedback {
			faultAt = r.underFeedback(m, d, study, steps, faultAt)
		}
	}
	fault := ""
	for ; r.Trusted < scored; r.Trusted++ {
		if fault = faultAt(r.Trusted); fault != "" {
			break
		}
	}
	reach := duration(r.Trusted, m.Problem().Step)
	drift := r.fault(spreads, func(c *Curve) Number { return c.Free })
	switch {
	case r.Unidentified():
		r.Trusted, r.Verdict = 0, "Do not trust the model, however well it forecasts: its training data could not tell cause from effect."
		return
	case scored == 0:
		r.Verdict = "There are no rows to judge the model on"
	case r.Trusted == 0:
		r.Verdict = "Do not trust the model on rows like these: " + fault
	case r.Novel >= allNovel:
		r.Trusted = 0
		r.Verdict = fmt.Sprintf("Do not trust the model on rows like these: %s of them lie outside its training data, so its fair scores up to %s ahead may be luck", r.Novel.Percent(), reach)
	case fault != "":
		r.Verdict = fmt.Sprintf("Trust the model up to %s ahead: beyond that, %s", reach, fault)
	case r.Feedback:
		r.Verdict = fmt.Sprintf("Trust the model at least %s ahead", reach)
	case r.FreeSteps <= r.Trusted:
		r.Verdict = fmt.Sprintf("Trust the model at least %s ahead, which is as far as these rows go", reach)
	case drift != "":
		r.Verdict = fmt.Sprintf("Trust the model at least %s ahead, but not in free run, where %s", reach, drift)
	default:
		r.Verdict = fmt.Sprintf("Trust the model %s ahead, and in free runs of up to %s", reach, duration(r.FreeSteps, m.Problem().Step))
	}
	if r.Trusted > 0 {
		r.Verdict = strings.Join(append([]string{r.Verdict}, r.caveats()...), "; ")
	}
	if r.Overlap > 0.5 {
		r.Verdict += " (judged mostly on rows that it trained on)"
	}
	r.Verdict += "."
}

// caveats returns what qualifies the trust that a model has earned.
func (r *Report) caveats() (caveats []string) {
	for _, s := range r.States {
		if covered := s.Coverage.Ahead[r.Trusted-1]; covered < tooNarrow {
			caveats = append(caveats, fmt.Sprintf("its 90%% band for %s is too narrow, covering %s at %s", s.Name, covered.Percent(), duration(r.Trusted, 0)))
			break
		}
	}
	if r.Novel > mostlyNovel {
		caveats = append(caveats, r.Novel.Percent()+" of these rows lie outside its training data")
	}
	if r.Finding != "" {
		caveats = append(caveats, "its training data leaves some action's effect open")
	}
	return caveats
}

// spreads returns each state's standard deviation in training, held to what a
// few wild rows could not inflate.
func spreads(m *ensemble.Model) []float64 {
	d := m.Sample()
	spreads := make([]float64, d.States)
	for s := range spreads {
		var values []float64
		for _, e := range d.Episodes {
			for at := s; at < len(e.State); at += d.States {
				values = append(values, e.State[at])
			}
		}
		spreads[s] = m.Scale(s)
		if low, high, ok := series.Usual(values); ok && len(values) >= 50 && !m.Problem().States[s].Angle {
			spreads[s] = min(spreads[s], (high-low)/2)
		}
	}
	return spreads
}

// fault says what is wrong at one horizon, if anything is.
func (r *Report) fault(spreads []float64, at func(*Curve) Number) string {
	for i, s := range r.States {
		switch miss, spread := at(&s.RMSE), Number(spreads[i]); {
		case !at(&s.Hold).Defined() && s.estimated: // it had no reading to score
		case !(miss <= tooLarge*spread):
			return fmt.Sprintf("its error in %s is over half of that state's spread in training", s.Name)
		case miss > clearly*at(&s.Hold) && miss > negligible*spread:
			return fmt.Sprintf("it predicts %s worse than holding the last value does", s.Name)
		}
	}
	return ""
}

func duration(steps int, step float64) string {
	text := fmt.Sprintf("%d steps", steps)
	if steps == 1 {
		text = "1 step"
	}
	switch seconds := Number(float64(steps) * step); {
	case seconds >= 7200:
		text += fmt.Sprintf(" (%v h)", seconds/3600)
	case seconds >= 300:
		text += fmt.Sprintf(" (%v min)", seconds/60)
	case seconds > 0:
		text += fmt.Sprintf(" (%v s)", seconds)
	}
	return text
}
