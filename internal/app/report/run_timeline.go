package report

import (
	"fmt"

	"github.com/wary/wary/internal/base/chart"
)

// timeline reads the rows again, now that the events say which to keep whole. It
// draws them all and, for a reader who cannot zoom, the latest episode.
func (r *record) timeline() (whole, latest section, err error) {
	p := r.problem
	if r.rows < 2 {
		return whole, latest, nil
	}
	reward, novelty, time := decisionStrips()
	strips := append(variableStrips(p, r.advice), reward, novelty, time)
	t := newTimeline(strips, r.rows, r.events)
	err = readSamples(r.dir, r.faults, func(s *sample) bool {
		t.add(s)
		return s.number < r.rows // the run may have gone on
	})

	clock := newClock("time", p.Step, r.rows)
	whole = section{
		Title: "Timeline", Class: "timeline", Charts: t.charts(clock, 1, [2]int{1, r.rows}, r.places),
		Group: &chart.Group{Step: clock.perStep, Origin: 1, Exact: t.exact, Places: r.places.thin(r.events)},
		Text: "Every row of transitions.csv, end to end. An upright line marks a new episode, or a gap." +
			omitted(len(p.States), len(p.Actions), len(p.Disturbances), len(p.Setpoints)),
	}
	if t.exact != nil {
		whole.Text += " The page has every value around the events and at the end. Elsewhere it has the highest and lowest, and the cursor marks the nearest with ≈."
	}
	if len(r.times) > 0 {
		whole.Text += fmt.Sprintf(" The median decision took %s ms, 99%% took at most %s ms, and the slowest %s ms.",
			number(r.decisionTime(0.5)), number(r.decisionTime(0.99)), number(r.decisionTime(1)))
	}
	if last := r.places[len(r.places)-1].Rows; last[0] > 1 || r.rows > mostRows {
		const enough = 100 // rows to be worth a look: otherwise the episode before is shown too
		rows := [2]int{max(min(last[0], r.latest.last-r.latest.len()+1), r.rows-mostRows, 1), r.rows}
		if last[1]-last[0] >= enough {
			rows[0] = max(last[0], r.rows-mostRows)
		}
		if t.exact != nil {
			rows[0] = max(rows[0], t.exact[len(t.exact)-1][0])
		}
		whole.Group.Views = []chart.View{{Name: "Latest", Rows: rows}}
		t.strips = strips[:len(strips)-3]
		latest = section{
			Title: "The latest rows", Class: "still", Text: fmt.Sprintf("Rows %s to %s, closer up.", thousands(rows[0]), thousands(rows[1])),
			Charts: t.charts(newClock("time", p.Step, rows[1]-rows[0]), rows[0], rows, r.places),
		}
	}
	return whole, latest, err
}

func (r *record) eventTable() section {
	s := section{Title: "Events", Text: "Each leads to its place on the timeline.", Events: r.events}
	if r.told > len(r.events) {
		s.Text += fmt.Sprintf(" Of each kind, these are the first %d and the last %d, with each limit's worst breach.", firstEvents, latestEvents)
	}
	return s
}
