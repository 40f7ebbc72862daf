// Command picture learns the simulated swing-up task, and draws what happened
// as the README's picture, docs/picture.svg. Neither of the two models in it has
// trained on the episode that it forecasts.
package main

import (
	"bytes"
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"text/template"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/report"
	"github.com/wary/wary/internal/base/chart"
	"github.com/wary/wary/internal/base/series"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/model/ensemble"
	"github.com/wary/wary/plant"
)

//go:embed picture.svg.tmpl
var layout string

const (
	episodes    = 5
	ahead       = 40 // steps that the members imagine
	cart, angle = 0, 2
)

func main() {
	out := flag.String("out", "docs/picture.svg", "the `file` to write")
	seed := flag.Uint64("seed", 0, "the run's seed")
	flag.Parse()
	r, err := learn(*seed)
	if err != nil {
		log.Fatal(err)
	}
	var b bytes.Buffer
	if err := template.Must(template.New("").Parse(layout)).Execute(&b, r.picture()); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(*out, b.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// A run holds the last episode, and two models that were fitted before it.
type run struct {
	episodes    []wary.Episode
	last        series.Data
	early, late *ensemble.Model
}

func learn(seed uint64) (*run, error) {
	ctx := context.Background()
	p, err := source.Load("swingup", nil)
	if err != nil {
		return nil, err
	}
	conn, err := plant.Open(ctx, p)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	var r run
	var agent *wary.Agent
	var action []float64
	agent, err = wary.New(conn.Problem(), wary.Options{Seed: seed, OnStep: func(o plant.Observation, d wary.Decision) {
		if o.First {
			r.last, r.late = series.Data{States: len(p.States), Inputs: len(p.Actions)}, (*ensemble.Model)(agent.Model())
			r.last.Begin(o.State)
		} else {
			r.last.Add(action, o.State, math.NaN(), false)
		}
		if action = slices.Clone(d.Action); r.early == nil {
			r.early = r.late
		}
	}})
	if err != nil {
		return nil, err
	}
	defer agent.Close()
	for e, err := range agent.Run(ctx, conn, episodes) {
		if err != nil {
			return nil, err
		}
		r.episodes = append(r.episodes, e)
	}
	return &r, nil
}

type panel struct {
	Left        int
	Title, Text string
	chart.Chart
}

// A pose is the cart and pole at one moment, in the picture's pixels and degrees.
type pose struct{ Left, Shift, Angle, Seconds float64 }

func (r *run) picture() map[string]any {
	early, late := report.Futures(r.early, &r.last, []int{0}, ahead)[angle], report.Futures(r.late, &r.last, []int{0}, ahead)[angle]
	for _, s := range slices.Concat(early.Series, late.Series) {
		early.Y.Include = append(early.Y.Include, s.Y...)
	}
	early.Y.Label = "pole's angle (rad)"
	late.Y = early.Y

	returns := chart.Series{Mark: chart.Line, Class: "blue bold"}
	for _, e := range r.episodes {
		returns.X, returns.Y = append(returns.X, float64(e.TotalSteps)), append(returns.Y, e.Return)
	}
	curve := chart.Chart{X: chart.Axis{Label: "real steps", Include: []float64{0}}, Y: chart.Axis{Label: "return of an episode", Include: []float64{0, 200}}}
	curve.Add(returns)
	returns.Mark = chart.Dots
	curve.Add(returns)
	curve.Add(chart.Series{Mark: chart.Dots, Class: "grey bold", X: returns.X[:1], Y: returns.Y[:1]})

	var poses []pose
	for i := range 11 {
		const every, metre = ahead / 10, 36
		state := r.last.State(0, every*i)
		poses = append(poses, pose{60 + 84*float64(i), metre * state[cart], state[angle] * 180 / math.Pi, float64(every*i) * r.late.Problem().Step})
	}
	return map[string]any{"Style": chart.CSS, "Poses": poses, "Panels": []panel{
		{20, "Little data: its models disagree", fmt.Sprintf("%d networks, after %d random steps", r.early.Members(), r.early.Training().Rows), early},
		{336, "More data: they agree", fmt.Sprintf("the same unseen swing, after %d steps", r.late.Training().Rows), late},
		{652, "It plans against them all", "first random actions, then the planner's", curve},
	}}
}
