package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/rundir"
)

// status says what is acting and what is wrong, and whether the readings have stopped.
func (l *Live) status(now time.Time) (v verdict, stale bool) {
	if v, stale = l.lastStatus(now); l.outage != nil {
		v = verdict{Tone: poor, Headline: "The PLC does not hear from wary.", Reasons: []string{sentence(l.outage.Message)}}
		if stale {
			v.say("What is below is stale.")
		}
	}
	return v, stale
}

func (l *Live) lastStatus(now time.Time) (v verdict, stale bool) {
	if l.last == nil {
		return verdict{Tone: neutral, Headline: "Waiting for the plant's first reading."}, len(l.recent) > 0
	}
	s := l.recent[len(l.recent)-1]
	switch wary.Source(l.last.Adviser) {
	case wary.Planner:
		v = verdict{Tone: good, Headline: "The planner is in control."}
	case wary.Base:
		v = verdict{Tone: neutral, Headline: "Gathering data with " + BaseName(s.problem) + "."}
	case wary.Fallback:
		v = verdict{Tone: poor, Headline: "The fallback is acting."}
	default:
		if v = (verdict{Tone: poor, Headline: "wary has no action to give."}); l.last.Reason == "" {
			v = verdict{Tone: neutral, Headline: "The episode has ended."}
		}
	}
	if s.acting() == rundir.External {
		if v.Headline = "wary is advising, and another controller is acting."; v.Tone == good {
			v.Tone = neutral
		}
	}
	if l.last.Advisory != nil {
		v.say("For %s wary only advises.", strings.Join(l.last.Advisory, " and "))
	}
	if l.last.Reason != "" {
		v.say("%s", sentence(l.last.Reason))
	}
	for _, b := range l.breaches {
		if b.open != nil {
			v.Tone = poor
			v.say("%s has been past its limit for %s.", b.name, counted(b.last-b.open.start.row+1, "step"))
		}
	}
	for _, text := range l.last.Faults {
		v.doubt("Fault: %s", sentence(text))
	}
	if l.last.Novelty > wary.HighNovelty {
		v.doubt("Novelty is high: the plant is far from the model's data.")
	}
	if silence := now.Sub(l.last.At); silence > l.patience() {
		v.Reasons = slices.Insert(v.Reasons, 0, "At the last reading: "+v.Headline)
		v.Tone, v.Headline, stale = poor, fmt.Sprintf("Stale: no reading for %s.", silence.Round(time.Second)), true
	}
	return v, stale
}

// patience is three of the usual intervals between readings, and at least three seconds.
func (l *Live) patience() time.Duration {
	usual := time.Duration(l.last.Problem.Step * float64(time.Second))
	if len(l.intervals) >= 3 {
		usual = slices.Sorted(slices.Values(l.intervals))[len(l.intervals)/2]
	}
	return 3 * max(usual, time.Second)
}

func (l *Live) figures() []figure {
	figures := []figure{}
	s := l.last
	if s == nil {
		return figures
	}
	figures = append(figures, figure{s.Mode, "mode"}, figure{s.At.UTC().Format(time.TimeOnly), "last reading, UTC"})
	if !math.IsNaN(s.Novelty) {
		figures = append(figures, figure{number(s.Novelty), "novelty"})
	}
	if !math.IsNaN(s.PlanMS) {
		figures = append(figures, figure{number(s.PlanMS) + " ms", "last decision"})
	}
	return figures
}
