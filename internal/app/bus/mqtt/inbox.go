package mqtt

import (
	"errors"
	"sync"
	"time"

	"github.com/wary/wary/internal/app/bus/driver"
)

var (
	errSilent   = errors.New("no message has come on the topic")
	errRetained = errors.New("the only message is a retained one, of unknown age")
	errStale    = errors.New("no new message has come in time")
	errDenied   = errors.New("the broker refused the subscription")
)

// An inbox keeps the last message for each tag, and judges whether it is fresh.
type inbox struct {
	tags          []tag
	period, fresh time.Duration
	arrived       chan struct{}

	mu   sync.Mutex
	last []message
}

type message struct {
	driver.Reading
	at   time.Time // zero before the first
	used bool
}

func newInbox(tags []tag, c *driver.Config) *inbox {
	in := &inbox{tags: tags, period: c.Period, fresh: c.Fresh, arrived: make(chan struct{}, 1), last: make([]message, len(tags))}
	for i := range in.last {
		in.last[i].Err = errSilent
	}
	return in
}

func (in *inbox) receive(topic string, payload []byte, retained bool, now time.Time) {
	value := decode(payload)
	in.mu.Lock()
	defer in.mu.Unlock()
	for i := range in.tags {
		t, last := &in.tags[i], &in.last[i]
		if t.topic != topic {
			continue
		}
		x, err := t.find(value)
		if err == nil && retained && t.Use != driver.Standing {
			err = errRetained
		}
		if !errors.Is(err, errAbsent) && err != errRetained {
			*last = message{Reading: driver.Reading{Value: x, Err: err}, at: now}
		} else if last.at.IsZero() {
			last.Err = err
		}
	}
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

func (in *inbox) refuse(topic string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, t := range in.tags {
		if t.topic == topic {
			in.last[i].Err = errDenied
		}
	}
}

// take fills in the readings and marks them as used. Unless it must, it does
// nothing while a message is awaited. Sampled is when the first tag's came.
func (in *inbox) take(into []driver.Reading, now time.Time, must bool) (sampled time.Time, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, t := range in.tags {
		if awaited := t.Use == driver.Sampled || t.Use == driver.Standing; awaited && !must && !in.current(i, now) {
			return now, false
		}
	}
	sampled = now
	if in.fresh == 0 && in.tags[0].Use == driver.Sampled && in.current(0, now) {
		sampled = in.last[0].at
	}
	for i := range in.tags {
		m := &in.last[i]
		if into[i] = m.Reading; m.Err == nil && !in.current(i, now) {
			into[i] = driver.Reading{Err: errStale}
		}
		m.used = true
	}
	return sampled, true
}

// current reports whether a tag's last message still counts. Without max_age it
// counts once, since a value that is read twice would look like a plant at rest.
func (in *inbox) current(i int, now time.Time) bool {
	m := &in.last[i]
	switch age, use := now.Sub(m.at), in.tags[i].Use; {
	case m.at.IsZero():
		return false
	case use == driver.Standing:
		return true
	case in.fresh > 0 && use != driver.Sparse:
		return age <= in.fresh
	default:
		return !m.used && age <= in.period*5/4
	}
}
