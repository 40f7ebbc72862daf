package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/problem"
)

const maxPoints = 100 // of a curve

// Results are a sweep's returns so far.
type Results struct {
	Problem   string
	TrueModel bool
	From, To  int      // seeds, half-open
	Keys      []string // that vary
	Last      int      // a score averages this many of a run's last planner episodes; 0 for all
	Cells     []Cell   // the first is the one that the others are compared with
}

// A Cell is one setting of the grid. Each seed is in Runs, Failures or Missing,
// and only Runs count in the statistics.
type Cell struct {
	Label    string           `json:"setting"` // KEY=VALUE for each key or, with none, the problem's name
	Values   []string         `json:"values"`  // one for each key
	Problem  *problem.Problem `json:"-"`
	Mean     Estimate         `json:"mean"` // of the runs' scores
	IQM      Estimate         `json:"iqm"`
	Paired   Estimate         `json:"paired"` // score less the first cell's, over the seeds with the same starts
	Runs     []Finished       `json:"runs"`
	Failures []Failure        `json:"failures"`
	Missing  []int            `json:"missing"` // seeds not begun, running or interrupted
	Curve    []Point          `json:"curve"`
}

// A Finished run has all of its episodes.
type Finished struct {
	Seed     int            `json:"seed"`
	Dir      string         `json:"dir"`
	Score    *float64       `json:"score"` // nil without a whole episode of the planner
	Episodes []wary.Episode `json:"episodes"`
	Warnings string         `json:"warnings,omitempty"` // the file that holds them, if there were any

	whole  []wary.Episode
	scored [2]int // the first and last episode numbers in Score
}

// Whole returns the episodes but for any that a limit on steps cut short.
func (f *Finished) Whole() []wary.Episode { return f.whole }

// A Failure is a run that an error ended.
type Failure struct {
	Seed  int    `json:"seed"`
	Dir   string `json:"dir"`
	Cause string `json:"cause"`
}

// A Point is the mean over runs of the return of each one's latest episode,
// after so many real steps.
type Point struct {
	Steps  int      `json:"steps"`
	Return Estimate `json:"return"`
}

// Scoring says in words what a run's score is.
func (r *Results) Scoring() string {
	switch r.Last {
	case 0:
		return "the mean return of all of its planner episodes"
	case 1:
		return "the return of its last planner episode"
	}
	return fmt.Sprintf("the mean return of its last %d planner episodes", r.Last)
}

// Gather reads a sweep's results, even while it is running. It writes nothing.
func Gather(dir string) (*Results, error) {
	m, err := open(dir)
	if err != nil {
		return nil, err
	}
	r := &Results{Problem: m.Problem, TrueModel: m.TrueModel, From: m.From, To: m.To, Keys: m.Keys, Last: m.Last}
	for i := range m.Settings {
		c := m.cell(i)
		var scores []float64
		for _, run := range c.Runs {
			if run.Score != nil {
				scores = append(scores, *run.Score)
			}
		}
		c.Mean, c.IQM, c.Curve = Mean(scores), IQM(scores), curve(c.Runs)
		if i > 0 {
			c.Paired = Mean(differences(&r.Cells[0], &c))
		}
		r.Cells = append(r.Cells, c)
	}
	return r, nil
}

func (m *manifest) cell(i int) Cell {
	s := &m.Settings[i]
	c := Cell{Label: m.label(s), Values: s.Values, Problem: s.problem, Runs: []Finished{}, Failures: []Failure{}, Missing: []int{}}
	for seed := m.From; seed < m.To; seed++ {
		j := m.job(i, seed)
		episodes, finished, err := j.episodes()
		if finished {
			run := Finished{Seed: seed, Dir: j.dir(), Episodes: episodes, whole: whole(episodes, s.problem.Learn.Steps)}
			if path := filepath.Join(j.dir(), rundir.WarningsFile); exists(path) {
				run.Warnings = path
			}
			run.score(m.Last)
			c.Runs = append(c.Runs, run)
		} else if cause, none := os.ReadFile(filepath.Join(j.dir(), failureFile)); none == nil {
			c.Failures = append(c.Failures, Failure{seed, j.dir(), strings.TrimSpace(string(cause))})
		} else if err != nil {
			c.Failures = append(c.Failures, Failure{seed, j.dir(), err.Error()})
		} else {
			c.Missing = append(c.Missing, seed)
		}
	}
	return c
}

// whole leaves out an episode that learn.base_steps or learn.steps cut short:
// where rewards are costs, it would pass for a good one.
func whole(episodes []wary.Episode, limit int) (kept []wary.Episode) {
	longest := 0
	for _, e := range episodes {
		longest = max(longest, e.Steps)
	}
	for i, e := range episodes {
		atLimit := e.TotalSteps == limit || i+1 < len(episodes) && episodes[i+1].Policy != e.Policy
		if !atLimit || e.Terminated || e.Steps == longest {
			kept = append(kept, e)
		}
	}
	return kept
}

func (f *Finished) score(last int) {
	var returns []float64
	for _, e := range slices.Backward(f.whole) {
		if e.Policy == wary.Planner && (last == 0 || len(returns) < last) {
			returns = append(returns, e.Return)
			f.scored = [2]int{e.Number, max(e.Number, f.scored[1])}
		}
	}
	if returns != nil {
		f.Score = new(mean(returns))
	}
}

// differences pairs the runs whose scores come from the same starts. A start
// depends on the plant, the seed and the episode's number.
func differences(first, c *Cell) (d []float64) {
	p, q := &first.Problem.Plant, &c.Problem.Plant
	if p.Task != q.Task || p.Gym != q.Gym || !slices.Equal(p.Command, q.Command) {
		return nil
	}
	for _, run := range c.Runs {
		i, found := slices.BinarySearchFunc(first.Runs, run.Seed, func(f Finished, seed int) int { return f.Seed - seed })
		if found && run.Score != nil && first.Runs[i].scored == run.scored {
			d = append(d, *run.Score-*first.Runs[i].Score)
		}
	}
	return d
}

// curve has a point wherever an episode ended, once every run has ended one. A
// run that is over keeps its last return, so each point is of the same runs.
func curve(runs []Finished) []Point {
	var ends []int
	first := 0
	for _, run := range runs {
		first = max(first, run.whole[0].TotalSteps)
		for _, e := range run.whole {
			ends = append(ends, e.TotalSteps)
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends[sort.SearchInts(ends, first):])

	points := make([]Point, min(len(ends), maxPoints))
	returns := make([]float64, len(runs))
	for i := range points {
		steps := ends[i*(len(ends)-1)/max(len(points)-1, 1)]
		for k, run := range runs {
			ended := sort.Search(len(run.whole), func(n int) bool { return run.whole[n].TotalSteps > steps })
			returns[k] = run.whole[ended-1].Return
		}
		points[i] = Point{steps, Mean(returns)}
	}
	return points
}
