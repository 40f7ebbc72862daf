package report

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/rundir"
)

// Run returns the page for the run in a folder, which may still be running.
func Run(dir string) ([]byte, error) {
	r, err := readRecord(dir)
	if err != nil {
		return nil, err
	}
	whole, latest, err := r.timeline()
	if err != nil {
		return nil, err
	}
	p := page{Kind: "run", Title: baseName(dir), About: r.about(), Verdict: r.verdict(), Figures: r.figures()}
	p.add(r.animation(), r.learning(), r.eventTable(), whole, latest, r.forecasts(), r.futures(), r.promises(), r.episodeTable(), r.warningTable(),
		section{Title: "Settings", Text: "The problem file, with every setting in force at the last row.", Listing: r.problem.Outline()})
	return p.html()
}

func baseName(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		path = whole
	}
	return filepath.Base(path)
}

func (r *record) stepAxis() chart.Axis {
	return chart.Axis{Label: r.reality() + " steps", Whole: true, Include: []float64{0, float64(r.steps)}}
}

func (r *record) about() string {
	p := r.problem
	var parts []string
	switch {
	case r.Rehearsal:
		parts = append(parts, "simulated against the model")
	case r.served:
		parts = append(parts, "stepped by its caller")
	case p.Plant.Task != "":
		parts = append(parts, "simulated task "+p.Plant.Task)
	case p.Plant.Gym != "":
		parts = append(parts, "Gymnasium's "+p.Plant.Gym)
	}
	parts = append(parts, fmt.Sprintf("%s planner, %s ahead", p.Planner.Kind, counted(p.Planner.Horizon, "step")))
	if r.TrueModel {
		parts = append(parts, "on the true equations")
	} else if r.model != nil {
		parts = append(parts, counted(r.model.Members(), "member"))
	}
	return strings.Join(append(parts, fmt.Sprint("seed ", r.Seed)), " · ")
}

// name says which episode a stretch is.
func (r *record) name(s *stretch) string {
	name := "the unfinished episode"
	if i := slices.IndexFunc(r.episodes, func(e wary.Episode) bool { return e.TotalSteps == s.end }); i >= 0 {
		name = fmt.Sprintf("%s episode %d", r.episodes[i].Policy, r.episodes[i].Number)
	} else if len(r.episodes) == 0 {
		name = fmt.Sprint("episode ", s.episode)
	}
	if s.skipped > 0 {
		return fmt.Sprintf("the last %s of %s", counted(s.len()-1, "step"), name)
	}
	return name
}

// A scene is an episode of a pole, on a cart or on a fixed pivot.
type scene struct {
	Title  string
	Cart   bool
	Period float64
	Frames string // as scrubber.js reads them
}

func (r *record) animation() section {
	p := r.problem
	cart := p.Plant.Task == "cartpole" || p.Plant.Task == "swingup"
	if !cart && p.Plant.Task != "pendulum" || r.latest.len() == 0 || cart && len(p.States) < 3 {
		return section{}
	}
	film := func(title string, s *stretch) scene {
		var frames []string
		var earned mean
		for t := range s.len() {
			row := s.row(p, t)
			x, theta := 0.0, row.State[0]
			if cart {
				x, theta = row.State[0], row.State[2]
			}
			frames = append(frames, fmt.Sprintf("%.3f,%.3f,%.6g", x, theta, earned.sum))
			earned.add(row.Reward)
		}
		return scene{title + ": " + r.name(s), cart, p.Step, strings.Join(frames, " ")}
	}
	s := section{Title: "Before and after", Text: "The orange line is the path of the pole's tip.", Scenes: []scene{film("First", &r.first)}}
	if r.latest.episode != r.first.episode {
		s.Scenes = append(s.Scenes, film("Latest", &r.latest))
	}
	return s
}

func (r *record) learning() section {
	if len(r.episodes) == 0 || r.Rehearsal {
		return section{}
	}
	var base, planner, short chart.Trace
	for _, e := range r.episodes {
		trace := &planner
		if !complete(r.problem, e, r.episodes[0]) {
			trace = &short
		} else if e.Policy == wary.Base {
			trace = &base
		}
		trace.Add(float64(e.TotalSteps), e.Return)
	}
	c := chart.Chart{X: r.stepAxis(), Y: chart.Axis{Label: "return of an episode"}}
	weight := ""
	if len(r.episodes) > 60 {
		weight = " thin"
	}
	c.Add(base.Series(BaseName(r.problem), chart.Dots, "grey"+weight))
	c.Add(short.Series("cut short by a budget of steps", chart.Dots, "sky"+weight))
	c.Add(planner.Series("", chart.Line, "blue"+weight))
	c.Add(planner.Series("planner", chart.Dots, "blue"+weight))
	return section{Title: "Learning curve", Text: "What each episode really earned, against all the steps taken by its end.", Charts: []chart.Chart{c}, Tall: true}.linked(1)
}

func (r *record) futures() section {
	p, s := r.problem, &r.latest
	if r.model == nil || s.len() == 0 {
		return section{}
	}
	d := &series.Data{States: len(p.States), Inputs: len(p.Actions) + len(p.Disturbances)}
	d.Begin(s.row(p, 0).State)
	for t := range s.len() - 1 {
		row := s.row(p, t)
		d.Add(slices.Concat(row.Action, row.Disturbance), s.row(p, t+1).State, row.Reward, false)
	}
	const fans, longest = 4, 60
	var from []int
	steps := min(p.Planner.Horizon, longest)
	for t := min(r.model.Memory().Lead(), d.Len()-1); t < d.Len() && len(from) < fans; t += steps {
		from = append(from, t)
	}
	text := fmt.Sprintf("From each dot in %s, every member of the latest model imagines the next %s, under the actions that were taken. Where they fan out, the model does not know.",
		r.name(s), counted(steps, "step"))
	if r.model.Training().AtStep > s.end-d.Len() && r.model.Overlap(d) > 0 {
		text += " This model has since trained on rows of this episode, so it knows them better than the one that planned."
	}
	charts := Futures(r.model, d, from, steps)
	for _, c := range charts {
		c.Series[0].Name = r.reality()
	}
	text += " Time counts from the first dot."
	return section{Title: "What the members imagine", Text: text + omitted(len(p.States)), Charts: charts, Tall: len(charts) == 1}.linked(futuresClock(r.model, d, from, steps).perStep)
}

func (r *record) promises() section {
	if len(r.outcomes) == 0 {
		return section{}
	}
	slices.SortFunc(r.outcomes, func(a, b outcome) int { return a.step - b.step })
	ahead := counted(r.problem.Planner.Horizon, "step")
	scatter := chart.Chart{X: chart.Axis{Label: "predicted return over " + ahead}, Y: chart.Axis{Label: r.reality() + " return"}}
	gaps := chart.Chart{X: r.stepAxis(), Y: chart.Axis{Label: "predicted less " + r.reality() + " return"}}
	low, high := math.Inf(1), math.Inf(-1)
	half := len(r.outcomes) / 2
	for i, part := range [][]outcome{r.outcomes[:half], r.outcomes[half:]} {
		pairs := chart.Series{Name: []string{"earlier plans", "later plans"}[i], Mark: chart.Dots, Class: []string{"orange thin", "blue thin"}[i]}
		gap := pairs
		for _, o := range part {
			pairs.X, pairs.Y = append(pairs.X, o.expected), append(pairs.Y, o.real)
			gap.X, gap.Y = append(gap.X, float64(o.step)), append(gap.Y, o.expected-o.real)
			low, high = min(low, o.expected, o.real), max(high, o.expected, o.real)
		}
		scatter.Add(pairs)
		gaps.Add(gap)
	}
	scatter.Add(chart.Series{Name: "equal", Mark: chart.Line, Class: "grey dashed", X: []float64{low, high}, Y: []float64{low, high}})
	gaps.Add(level("", "grey", 0))
	text := "Each plan's predicted return beside the rewards of the " + ahead + " that followed. Below the diagonal, the plan promised more than came. " +
		"Only a plan's first action is applied, so replanning can do better than was promised."
	if r.settled > len(r.outcomes) {
		text += fmt.Sprintf(" This is a random %s of %s.", thousands(len(r.outcomes)), counted(r.settled, "plan"))
	}
	return section{Title: "Predicted against " + r.reality() + " return", Text: text, Charts: []chart.Chart{scatter, gaps}, Tall: true}
}

func (r *record) decisionTime(quantile float64) float64 {
	return r.times[int(math.Ceil(quantile*float64(len(r.times))))-1]
}

func (r *record) warningTable() section {
	s := section{Title: "Warnings", Table: [][]string{{"as the terminal gave them"}}, Prose: true}
	const most = 200
	if len(r.warnings) > most {
		s.Text = fmt.Sprintf("The first %d. The rest are in %s.", most, rundir.WarningsFile)
	}
	for _, text := range r.warnings[:min(len(r.warnings), most)] {
		s.Table = append(s.Table, []string{sentence(text)})
	}
	if len(r.warnings) <= mostWarnings { // the verdict has them all
		return section{}
	}
	return s
}

func (r *record) episodeTable() section {
	const most = 20
	s := section{Title: "Episodes", Table: [][]string{{"episode", "return", "steps", "total steps", "past a limit", "fallbacks", "plan ms"}}}
	if len(r.episodes) > most {
		s.Text = fmt.Sprintf("The last %d of %s.", most, thousands(len(r.episodes)))
	}
	for _, e := range r.episodes[max(len(r.episodes)-most, 0):] {
		past, ms := 0, math.NaN()
		for _, v := range e.Violations {
			past += v.Steps
		}
		if e.PlanMS != nil {
			ms = *e.PlanMS
		}
		s.Table = append(s.Table, []string{
			fmt.Sprintf("%s\u00a0%d", e.Policy, e.Number), number(e.Return), thousands(e.Steps), thousands(e.TotalSteps), thousands(past), thousands(e.Fallbacks), number(ms),
		})
	}
	return s
}
