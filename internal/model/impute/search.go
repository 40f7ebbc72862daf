package impute

import (
	"math"
	"slices"

	"github.com/wary/wary/internal/base/lsq"
)

// A model is the small model of a state.
type model struct {
	Shape
	weights    []float64
	likelihood float64 // of the readings in their own units; a logarithm
}

// fit returns the likeliest weights, and the shape: as given or, with a search,
// the likeliest that can be reached from there.
func (r *record) fit(s Shape, search bool) model {
	factors := []float64{2, 1.4} // by which a search changes a part of the shape
	if s == (Shape{}) {
		search = true
		gap := float64(len(r.values)) / float64(r.readings)
		s, factors = Shape{Rate: 0.5 / (2 + gap), Process: 0.01 / gap, Load: 1e-4 / (gap * gap * gap), Sensor: 0.01}, []float64{4, 4, 2, 2, 1.4}
	}
	s = r.bounded(s)
	prior := lsq.Prior{Variance: slices.Repeat([]float64{0.01}, r.width), Noise: 1}
	prior.Variance[0] = 1
	learn := func(rows int) (*lsq.System, float64) {
		system, logVariances := r.whiten(s, rows)
		prior = system.Learn(0, prior, r.groups, 4, 1e-3)
		return system, logVariances
	}
	const mostReadings, mostRows = 1500, 30_000
	rows := min(len(r.values), mostRows, mostReadings*len(r.values)/r.readings)
	for i := 0; search && i < len(factors); i++ {
		learn(rows)
		s, prior.Noise = r.bounded(s.times(Shape{1, prior.Noise, prior.Noise, prior.Noise})), 1
		s = r.climb(s, prior, rows, factors[i])
	}
	system, logVariances := learn(len(r.values))
	return model{s, system.Posterior(0, prior).Mean, system.Evidence(0, prior) - logVariances/2 + r.stretch*float64(r.readings)}
}

func (s Shape) times(by Shape) Shape {
	return Shape{s.Rate * by.Rate, s.Process * by.Process, s.Load * by.Load, s.Sensor * by.Sensor}
}

func (r *record) bounded(s Shape) Shape {
	within := func(v, low, high float64) float64 { return min(max(v, low), high) }
	s = Shape{within(s.Rate, 1e-4, 1), within(s.Process, 1e-9, 4), within(s.Load, 1e-14, 1), within(s.Sensor, 1e-9, 4)}
	// Sparse readings cannot show that a path is smooth, and a fit to one that is would
	// predict the state from its own trend, and run away.
	if gap := float64(len(r.values)) / float64(r.readings); gap >= 2 {
		s.Process = max(s.Process, s.Sensor/gap)
	}
	if r.angle { // no turn is nearer to rest than another
		s.Rate = 0
	}
	return s
}

// climb changes one part of the shape after another by a factor, for as long as
// that makes the readings likelier.
func (r *record) climb(s Shape, prior lsq.Prior, rows int, factor float64) Shape {
	const worthwhile, furthest = 0.05, 6 // nats; changes in one direction
	likelihood := func(s Shape) float64 {
		system, logVariances := r.whiten(s, rows)
		return system.Evidence(0, prior) - logVariances/2
	}
	best := likelihood(s)
	for _, f := range []float64{factor, 1 / factor} {
		for _, by := range []Shape{{f, 1, 1, 1}, {1, f, 1, 1}, {1, 1, f * f, 1}, {1, 1, 1, f}, {1, 1 / f, 1, f}} {
			for range furthest {
				next := r.bounded(s.times(by))
				l := likelihood(next)
				if !(l > best+worthwhile) {
					break
				}
				s, best = next, l
			}
		}
	}
	return s
}

// whiten returns the regression whose residuals are the Kalman filter's
// surprises at the last so many rows, in standard deviations, and the sum of the
// logarithms of their variances. The filter is linear, so each regressor can
// pass through it alone.
func (r *record) whiten(s Shape, rows int) (system *lsq.System, logVariances float64) {
	system = lsq.New(r.width, 1)
	x, load, row, y := make([]float64, r.width), make([]float64, r.width), make([]float64, r.width), []float64{0}
	b := s.start()
	for t := len(r.values) - rows; t < len(r.values); t++ {
		if r.first[t] {
			b = s.start()
			clear(x)
			clear(load)
		}
		if v := r.values[t]; !math.IsNaN(v) {
			surprise := v - b.x
			kx, kl, variance := b.observe(1, 0, v, s.Sensor)
			weight := 1 / math.Sqrt(variance)
			for i, own := range x {
				row[i], x[i], load[i] = weight*own, own-kx*own, load[i]-kl*own
			}
			y[0] = weight * surprise
			system.Add(row, y)
			logVariances += math.Log(variance)
		}
		for i, v := range r.row(t) {
			x[i], load[i] = (1-s.Rate)*x[i]+load[i]+float64(v), persistence*load[i]
		}
		b = s.step(b, 0)
	}
	return system, logVariances
}
