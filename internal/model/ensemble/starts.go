package ensemble

import "github.com/wary/wary/internal/base/series"

// A start is the transition from row t of an episode, with the row at which a
// rollout from it must stop.
type start struct{ episode, t, end int32 }

func (s start) window(d *series.Data) Window {
	e := &d.Episodes[s.episode]
	return Window{e.State, e.Input}
}

func (s start) terminates(d *series.Data) bool {
	return d.Episodes[s.episode].Terminated && int(s.t) == d.Steps(int(s.episode))-1
}

// warmUp returns how many of each episode's first rows are history alone. A
// made-up past misleads, so that is all that lack a full window, unless the
// episodes are too short to spare them.
func warmUp(d *series.Data, lead int) int {
	lost := 0
	for e := range d.Episodes {
		lost += min(d.Steps(e), lead)
	}
	if 4*lost > d.Len() {
		return 0
	}
	return lead
}

// starts returns the transitions that a model with this memory learns from: if
// the data can spare the others, those at which its filters have mostly forgotten
// their made-up past.
func (m Memory) starts(d *series.Data) []start {
	return allStarts(d, max(warmUp(d, m.Lead()), warmUp(d, m.longestDelay()+m.span()/2)))
}

// allStarts returns every transition but the first skip of each episode.
func allStarts(d *series.Data, skip int) []start {
	starts := make([]start, 0, d.Len())
	for e := range d.Episodes {
		for t, end := skip, d.Steps(e); t < end; t++ {
			starts = append(starts, start{int32(e), int32(t), int32(end)})
		}
	}
	return starts
}

const folds = 5

// split cuts starts into blocks of time and holds out one fold. Neighbouring
// rows are nearly copies, so shuffled rows would validate nothing. No rollout
// crosses from one side to the other.
func split(starts []start, fold int) (train, held []start) {
	const shortest = 40
	blocks := folds * min(max(len(starts)/(folds*shortest), 1), 4)
	train = make([]start, 0, len(starts))
	from := 0
	cut := func(side *[]start, to int) {
		for _, s := range starts[from:to] {
			if last := starts[to-1]; s.episode == last.episode {
				s.end = min(s.end, last.t+1)
			}
			*side = append(*side, s)
		}
		from = to
	}
	for b := (fold + 3) % folds; b < blocks; b += folds {
		cut(&train, b*len(starts)/blocks)
		cut(&held, (b+1)*len(starts)/blocks)
	}
	cut(&train, len(starts))
	return train, held
}

// atMost returns up to n of the items, evenly spaced.
func atMost[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	few := make([]T, n)
	for i := range few {
		few[i] = items[i*len(items)/n]
	}
	return few
}
