package series

import (
	"cmp"
	"math"
	"slices"
)

// Thin returns about keep of the transitions, or the data itself if it has no
// more. It keeps the newest quarter, and then the stretches that pass through
// the least visited places, so that months at one setpoint cannot crowd out
// the few rows that show how the plant moves.
func (d *Data) Thin(keep int) *Data {
	total := d.Len()
	if total <= keep {
		return d
	}
	type stretch struct {
		episode, from, to int
		worth             float64
	}
	cell := d.grid()
	visits := make(map[uint32]int32)
	var all []stretch
	length := min(max(keep/16, 1), 128)
	for e := range d.Episodes {
		for t, n := 0, d.Steps(e); t < n; t++ {
			visits[cell(e, t)]++
			if t%length == 0 {
				all = append(all, stretch{episode: e, from: t, to: min(t+length, n)})
			}
		}
	}
	age := total
	for i := range all {
		s := &all[i]
		for t := s.from; t < s.to; t++ {
			s.worth += 1 / float64(visits[cell(s.episode, t)]) / float64(s.to-s.from)
		}
		s.worth += 1e-6 * math.Mod(float64(i)*math.Phi, 1) // ties fall evenly over time
		if age -= s.to - s.from; age <= keep/4 {
			s.worth = math.Inf(1)
		}
	}
	slices.SortStableFunc(all, func(a, b stretch) int { return cmp.Compare(b.worth, a.worth) })
	n := 0
	for left := keep; all[n].to-all[n].from <= left; n++ {
		left -= all[n].to - all[n].from
	}
	kept := all[:n]
	slices.SortFunc(kept, func(a, b stretch) int { return cmp.Or(a.episode-b.episode, a.from-b.from) })

	thin := &Data{States: d.States, Inputs: d.Inputs}
	for i := 0; i < len(kept); i++ {
		s := kept[i]
		for ; i+1 < len(kept) && kept[i+1].episode == s.episode && kept[i+1].from == s.to; i++ {
			s.to = kept[i+1].to
		}
		e := d.Slice(s.episode, s.from, s.to) // copied, to let go of the rest
		thin.Episodes = append(thin.Episodes, Episode{slices.Clone(e.State), slices.Clone(e.Input), slices.Clone(e.Reward), e.Terminated, slices.Clone(e.Readings), e.Row})
	}
	return thin
}

// grid returns a function that names the cell in which a row lies, on a grid
// of eight parts along each variable.
func (d *Data) grid() func(e, t int) uint32 {
	const parts, cells = 8, 1 << 20
	width := d.States + d.Inputs
	low, high := slices.Repeat([]float64{math.Inf(1)}, width), slices.Repeat([]float64{math.Inf(-1)}, width)
	row := make([]float64, width)
	read := func(e, t int) []float64 {
		copy(row[copy(row, d.State(e, t)):], d.Input(e, t))
		return row
	}
	for e := range d.Episodes {
		for t := range d.Steps(e) {
			for i, v := range read(e, t) {
				low[i], high[i] = min(low[i], v), max(high[i], v)
			}
		}
	}
	return func(e, t int) uint32 {
		var name uint32
		for i, v := range read(e, t) {
			if high[i] > low[i] {
				name = name*16777619 + uint32(parts*(v-low[i])/(high[i]-low[i]))
			}
		}
		return name * 2654435761 / (1 << 32 / cells)
	}
}
