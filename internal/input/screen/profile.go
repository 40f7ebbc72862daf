package screen

import "math"

// A profile is what a variable's sound readings have shown. Its levels and its
// stride come from a running median of three, so that a spike which slips
// through does not blind the screen to the next.
type profile struct {
	low, high  float64
	stride     float64 // the largest step that was not taken back at once
	widest     float64 // the largest step of all
	resolution float64 // the smallest step; 0 until there is one
	moves      int     // steps of the median
	readsZero  bool    // exactly, and not only as an episode's first reading
	continuous bool    // it has moved twice in succession, as a sampled analyser does not

	longRuns    [3]int  // the longest runs of repeats that ended gently, longest first
	restsAtZero bool    // it has stayed at 0, and moved on
	stop        float64 // an extreme at which it has done so, or NaN
}

func newProfile(v *Variable) profile {
	p := profile{low: math.Inf(1), high: math.Inf(-1), stop: math.NaN()}
	if v.Role == Action && v.Range != nil {
		p.low, p.high = v.Range[0], v.Range[1]
	}
	return p
}

// mature reports whether the variable has moved often enough to be judged by its steps.
func (p *profile) mature() bool { return p.moves >= 8 }

func (p *profile) span() float64 { return max(p.high-p.low, 0) }

// size is the span or the magnitude of the readings, whichever is greater.
func (p *profile) size() float64 {
	if p.low > p.high {
		return 0
	}
	return max(p.span(), math.Abs(p.low), math.Abs(p.high))
}

// beyond returns how far v lies outside the readings so far.
func (p *profile) beyond(v float64) float64 { return max(p.low-v, v-p.high, 0) }

// recent describes the last few dozen sound readings.
type recent struct {
	values [2]float64 // newest first
	count  int        // in succession
	median float64
	bend   float64 // the last second difference
	moved  bool    // at the last step

	// These are running means over the steps at which the reading moved.
	speed     float64 // the size of a step
	noise     float64 // half the size of a second difference: about a white noise's deviation
	roughness float64 // how often that changes sign, clear of the resolution

	repetition float64 // how often a reading repeats, up to the last move
}

// learn takes in a sound reading.
func (p *profile) learn(r *recent, v float64, repeat bool) {
	a, b := r.values[0], r.values[1]
	moved := r.count > 0 && !repeat
	if step := math.Abs(v - a); moved {
		if p.resolution == 0 || step < p.resolution {
			p.resolution = step
		}
		p.continuous = p.continuous || r.moved
		r.speed += (step - r.speed) / 4
	}
	p.readsZero = p.readsZero || v == 0 && moved && r.count >= 2
	if r.count >= 2 {
		median := max(min(a, b), min(max(a, b), v))
		if step := math.Abs(median - r.median); r.count > 2 && step > 0 {
			p.stride, p.moves = max(p.stride, step), p.moves+1
		}
		p.low, p.high, r.median = min(p.low, median), max(p.high, median), median

		bend, alternates := v-2*a+b, 0.0
		if bend*r.bend < 0 && min(math.Abs(bend), math.Abs(r.bend)) > 2.5*p.resolution {
			alternates = 1
		}
		if r.bend = bend; moved {
			r.noise += (math.Abs(bend)/2 - r.noise) / 16
			r.roughness += (alternates - r.roughness) / 16
		}
	}
	r.values, r.count, r.moved = [2]float64{v, a}, r.count+1, moved
}
