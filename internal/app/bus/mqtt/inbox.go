package mqtt

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/wary/wary/internal/app/bus/driver"
)

var (
	errSilent   = fmt.Errorf("%w: no message has come on the topic", driver.ErrNoValue)
	errRetained = fmt.Errorf("%w: the only message is a retained one, of unknown age", driver.ErrNoValue)
	errStale    = fmt.Errorf("%w: no new message has come in time", driver.ErrNoValue)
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
	at       time.Time     // zero before the first
	interval time.Duration // since the one before
	used     bool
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
			*last = message{Reading: driver.Reading{Value: x, Err: err}, at: now, interval: now.Sub(last.at)}
		} else if last.at.IsZero() {
			last.Err = err
		}
	}
	in.wake()
}

// wake makes a reader that is waiting look again.
func (in *inbox) wake() {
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
// nothing while a message is awaited. The sample's time is that of the first tag's message.
func (in *inbox) take(into []driver.Reading, now time.Time, must bool) (sample driver.Sample, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for i, t := range in.tags {
		if t.Needed() && !must && !in.current(i, now) {
			return sample, false
		}
	}
	sample.At = now
	if in.fresh == 0 && in.tags[0].Use == driver.Sampled && in.current(0, now) {
		sample = driver.Sample{At: in.last[0].at, Paced: in.period*3/4 < in.last[0].interval && in.last[0].interval < in.period*5/4}
	}
	for i := range in.tags {
		m := &in.last[i]
		if into[i] = m.Reading; m.Err == nil && !in.current(i, now) {
			into[i] = driver.Reading{Err: errStale}
		}
		m.used = true
	}
	return sample, true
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
