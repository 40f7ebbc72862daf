package ensemble

import "github.com/wary/wary/internal/series"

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
func warmUp(d *series.Data, history int) int {
	lost := 0
	for e := range d.Episodes {
		lost += min(d.Steps(e), history-1)
	}
	if 4*lost > d.Len() {
		return 0
	}
	return history - 1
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

// split cuts starts into blocks of time and holds out every fifth. Neighbouring
// rows are nearly copies, so shuffled rows would validate nothing. No rollout
// crosses from one side to the other.
func split(starts []start) (train, held []start) {
	const every, shortest = 5, 40
	blocks := every * min(max(len(starts)/(every*shortest), 1), int(tune("BLOCKS", 4)))
	train = make([]start, 0, len(starts))
	for b := range blocks {
		block := starts[b*len(starts)/blocks : (b+1)*len(starts)/blocks]
		side := &train
		if b%every == every-2 {
			side = &held
		}
		for _, s := range block {
			if last := block[len(block)-1]; s.episode == last.episode {
				s.end = last.t + 1
			}
			*side = append(*side, s)
		}
	}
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
