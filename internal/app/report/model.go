package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/internal/model/ensemble"
)

// Model returns the page for the model in a file, given its scores on a log.
// With neither it scores the training rows that the model carries.
func Model(path string, m *ensemble.Model, log *logs.Log, scores *assess.Report, workers *pool.Pool) ([]byte, error) {
	t := trial{model: m, scores: scores, workers: workers}
	source := "a sample of its own training rows"
	if log == nil {
		if t.data = m.Sample(); t.data.Len() == 0 {
			return nil, bad.Input("%s holds equations and no rows to judge them on; name a log after it", path)
		}
		t.scores = assess.Evaluate(m, t.data, workers)
	} else {
		t.data, t.log, source = &log.Data, log, sources(log)
	}
	inputs := slices.Concat(m.Problem().ActionNames(), m.Problem().DisturbanceNames())
	p := page{
		Kind: "model", Title: baseName(path), Verdict: t.verdict(), Figures: t.figures(),
		About: fmt.Sprintf("%s · reads %s · trained on %s · judged on %s",
			counted(m.Members(), "member"), m.Memory().Describe(inputs), counted(m.Training().Rows, "transition"), source),
	}
	if log == nil {
		p.Verdict.doubt("No log was given, so these are the model's own training rows, which flatter it. Name a log that it has not seen.")
	} else if overlap := t.scores.Overlap; overlap >= 0.01 {
		p.Verdict.doubt("The model trained on about %s of these rows, which flatters it.", overlap.Percent())
	}
	for _, text := range m.Warnings() {
		p.Verdict.doubt("Warning when it was fitted: %s", sentence(text))
	}
	if p.add(t.gains(), fittedParameters(m)); log != nil {
		for _, text := range log.Warnings {
			p.Verdict.doubt("Warning: %s", sentence(text))
		}
		p.add(section{Title: "What was read", Table: table(append([]string{"rows judged and dropped"}, strings.Split(log.Summary(), "\n")...)), Prose: true})
	}
	if t.data.Len() > 0 {
		t.forecast()
		p.add(t.stepResponses(), t.shortRuns(), t.freeRun(), t.errors(), t.calibration(), t.uncertainty())
	}
	return p.html()
}

func fittedParameters(m *ensemble.Model) section {
	if m == nil {
		return section{}
	}
	return section{
		Title: assess.ParametersCaption, Table: assess.ParametersTable(m.Parameters()),
		Text: "Each member has its own values, spread as the data leaves them open. The intervals take the equations to be right.",
	}
}

func sources(log *logs.Log) string {
	var paths []string
	for _, origin := range log.Origins {
		paths = append(paths, origin.Paths...)
	}
	slices.Sort(paths)
	if paths = slices.Compact(paths); len(paths) == 1 {
		last := log.Origins[len(log.Origins)-1].Row
		return fmt.Sprintf("rows %d to %d of %s", log.Origins[0].Row[0], last[len(last)-1], baseName(paths[0]))
	}
	return counted(len(paths), "log")
}

// A trial is a model and the rows that it is judged on.
type trial struct {
	model   *ensemble.Model
	data    *series.Data
	log     *logs.Log // nil if the data is the model's own sample
	scores  *assess.Report
	workers *pool.Pool

	longest   int // episode
	starts    []ensemble.Row
	forecasts []ensemble.Forecast // from each of starts
}

// firstRow returns an episode's first row with a full history, if it has one to spare.
func (t *trial) firstRow(episode int) int {
	return min(t.model.Memory().Lead(), t.data.Steps(episode)/2)
}

// forecast looks ahead from about a thousand rows, evenly spaced.
func (t *trial) forecast() {
	stride, passed := 1+t.data.Len()/1000, 0
	for e := range t.data.Episodes {
		if t.data.Steps(e) > t.data.Steps(t.longest) {
			t.longest = e
		}
		for row := t.firstRow(e); row < t.data.Steps(e); row++ {
			if passed++; passed%stride == 0 {
				t.starts = append(t.starts, ensemble.Row{Episode: e, T: row})
			}
		}
	}
	t.forecasts = t.model.Forecast(t.workers, t.data, t.starts, assess.Horizon)
}

func (t *trial) verdict() verdict {
	headline, _, _ := strings.Cut(t.scores.Verdict, "; ")
	v := verdict{Tone: good, Headline: strings.TrimSuffix(headline, ".") + "."}
	if t.scores.Trusted == 0 {
		v.Tone = poor
	} else if t.scores.Trusted < t.scores.Furthest() {
		v.Tone = mixed
	}
	if caveat, ok := strings.CutPrefix(t.scores.Verdict, headline+"; "); ok {
		v.doubt("But %s", caveat)
	}
	if t.scores.Finding != "" {
		v.doubt("%s", t.scores.Finding)
	}
	if t.scores.Unidentified() {
		return v
	}
	if t.scores.Feedback {
		v.say("%s", assess.FeedbackNote)
	}
	ahead, linear, hold := t.furthest(), 0, 0
	for _, s := range t.scores.States {
		if s.RMSE.Ahead[ahead-1] < s.Linear.Ahead[ahead-1] {
			linear++
		}
		if s.RMSE.Ahead[ahead-1] < s.Hold.Ahead[ahead-1] {
			hold++
		}
	}
	against := func(baseline string, wins int) string {
		switch wins {
		case 0:
			return "does not beat " + baseline
		case len(t.scores.States):
			return "beats " + baseline
		}
		return fmt.Sprintf("beats %s on %d of %d states", baseline, wins, len(t.scores.States))
	}
	v.say("At %s ahead it %s, and %s.", counted(ahead, "step"), against("a linear model", linear), against("holding the last value", hold))
	return v
}

// furthest returns the most steps ahead at which a score says how good the model is.
func (t *trial) furthest() int {
	if t.scores.Feedback {
		return 1
	}
	k := t.scores.Furthest()
	for k > 1 && !t.scores.States[0].Hold.Ahead[k-1].Defined() {
		k--
	}
	return k
}

func (t *trial) figures() (figures []figure) {
	ahead := t.furthest()
	var covered mean
	for i, s := range t.scores.States {
		if covered.add(float64(s.Coverage.Ahead[ahead-1])); i < 2 {
			figures = append(figures, figure{number(float64(s.RMSE.Ahead[ahead-1])) + " " + s.Unit, fmt.Sprintf("RMSE of %s at %s", s.Name, counted(ahead, "step"))})
		}
	}
	return append(figures,
		figure{assess.Number(covered.value()).Percent(), "inside the 90% band"},
		figure{t.scores.Novel.Percent(), "of the rows are novel"},
		figure{thousands(t.scores.Transitions), "transitions scored"})
}

var stepsAhead = chart.Axis{Label: "steps ahead", Whole: true}
