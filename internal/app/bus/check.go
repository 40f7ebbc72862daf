package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wary/wary/internal/app/bus/driver"
)

// A Finding is what one tag read.
type Finding struct {
	Key     string   `json:"key"`
	Tag     string   `json:"tag"`
	Type    string   `json:"type,omitempty"`
	Raw     *float64 `json:"raw"`
	Value   *float64 `json:"value"`
	Unit    string   `json:"unit,omitempty"`
	Note    string   `json:"note,omitempty"`
	Failure bool     `json:"failure"`
}

// Check reads every tag once, and writes nothing. It waits up to patience for
// values that arrive unasked. With findings, the error is of an action that its tag
// cannot hold.
func (b *Bus) Check(ctx context.Context, patience time.Duration) ([]Finding, error) {
	all := &Bus{config: b.config, tags: slices.Clone(b.tags), counter: b.counter}
	for i, t := range all.tags {
		if t.Use == driver.Unread {
			all.tags[i].Use = driver.Optional
		}
	}
	var err error
	if all.driver, err = drivers[b.config.Server.Scheme](b.config, all.tags); err != nil {
		return nil, err
	}
	l, err := all.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	if _, err := l.read(ctx, time.Now().Add(patience)); err != nil {
		return nil, err
	}

	types := l.Types()
	b.types.Store(&types)
	findings, ranges := make([]Finding, len(b.tags)), b.ranges()
	for i, t := range all.tags {
		f := Finding{Key: t.Key, Tag: t.Address, Type: types[i].Name, Unit: b.signals[i].unit}
		if v, err := b.value(i, l.readings[i]); err != nil {
			f.Note, f.Failure = err.Error(), t.Needed() || !errors.Is(err, driver.ErrNoValue)
		} else if f.Raw, f.Value = &l.readings[i].Value, &v; ranges[i] != nil && (v < ranges[i][0] || v > ranges[i][1]) {
			f.Note = "outside its range; check the type, the byte order and the scale"
		} else if v != 0 && -1e-20 < v && v < 1e-20 {
			f.Note = "nearly 0; check the type and the byte order"
		}
		findings[i] = f
	}
	return findings, b.Admit(b.problem)
}

// ranges returns the declared range of each tag's variable, where it has one.
func (b *Bus) ranges() map[int][]float64 {
	p, ranges := b.problem, map[int][]float64{}
	for i, tag := range b.states {
		ranges[tag] = p.States[i].Range
	}
	for i, tag := range b.applied {
		ranges[tag] = reach(p, i)
	}
	for i, tag := range b.disturbances {
		ranges[tag] = p.Disturbances[i].Range
	}
	for i, tag := range b.setpoints {
		ranges[tag] = p.Setpoints[i].Range
	}
	return ranges
}
