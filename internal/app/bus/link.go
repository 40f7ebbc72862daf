package bus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wary/wary/internal/app/bus/driver"
)

var errStopped = errors.New("it has not changed, so the PLC's program is not running and all its values are stale")

// A link is one connection, with the readings that it last gave.
type link struct {
	*Bus
	driver.Conn
	readings []driver.Reading
	count    float64 // of the PLC's counter, or NaN before it is read
}

func (b *Bus) connect(ctx context.Context) (*link, error) {
	conn, err := b.driver.Dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", b.config.URL, err)
	}
	b.types.Store(new(conn.Types()))
	return &link{b, conn, make([]driver.Reading, len(b.tags)), math.NaN()}, nil
}

// read takes the readings, and waits until by for them to be fresh. The first on a
// connection must see the counter move, since a server that has just started may
// hold anything.
func (l *link) read(ctx context.Context, by time.Time) (driver.Sample, error) {
	pause := min(time.Until(by)/8, retry/2)
	for {
		sampled, err := l.Read(ctx, by, l.readings)
		if err != nil {
			return sampled, l.lost(err)
		}
		if l.counter == none || l.readings[l.counter].Err != nil {
			return sampled, nil
		}
		last := l.count
		if l.count = l.readings[l.counter].Value; l.count != last && !math.IsNaN(last) {
			return sampled, nil
		}
		if !time.Now().Before(by) || !sleep(ctx, time.Now().Add(min(pause, time.Until(by)))) {
			l.readings[l.counter].Err = errStopped
			return sampled, nil
		}
	}
}

// deliver writes values that no later period will repeat, and waits until the server has them.
func (l *link) deliver(ctx context.Context, values []driver.Value) error {
	if err := l.Write(ctx, values); err != nil {
		return err
	}
	return l.Flush(ctx)
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, until time.Time) bool {
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func (b *Bus) lost(err error) error {
	return fmt.Errorf("lost the connection to %s: %w", b.config.URL, err)
}
