// Package driver is what the bus loop needs of a field bus. The packages modbus,
// mqtt and opcua implement it.
package driver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wary/wary/internal/base/bad"
)

// A Tag is one place on a bus. A driver knows a tag by its index in the list
// that it was made with.
type Tag struct {
	Key     string // in the problem file, such as "state.T.tag"
	Address string
	Use     Use
	Written bool
}

// Invalid returns the error for an address that cannot be used.
func (t Tag) Invalid(format string, args ...any) error {
	return bad.Input("%s: %.80q: %s", t.Key, t.Address, fmt.Sprintf(format, args...))
}

// A Use says how a tag is read.
type Use int

// The uses of a tag.
const (
	Sampled  Use = iota // a fresh value is needed in every period
	Optional            // a fresh value is welcome
	Sparse              // a value comes now and then, and counts once
	Standing            // a value holds until the next, however old it is
	Unread
)

// A Reading is a tag's raw number, or the reason why it has none.
type Reading struct {
	Value float64
	Err   error
}

// A Value is a raw number for a tag, which the tag's Type can hold.
type Value struct {
	Tag int
	Raw float64
}

// A Dial opens a new connection, which knows nothing of earlier ones.
type Dial func(ctx context.Context) (Conn, error)

// A Conn is one connection, for one goroutine. Any error from it but
// [ErrRefused] means that it is lost.
type Conn interface {
	// Read fills in a reading for each tag, and returns when they were sampled.
	// Where values arrive unasked, it waits until by for the Sampled ones.
	Read(ctx context.Context, by time.Time, into []Reading) (time.Time, error)
	Write(ctx context.Context, values []Value) error
	// Type returns what a tag can hold, or the zero Type if that is unknown.
	Type(tag int) Type
	// Ping keeps an idle connection open.
	Ping(ctx context.Context) error
	Close()
}

// ErrRefused marks a write that the server answered, and did not carry out.
var ErrRefused = errors.New("the write was refused")

// Refused returns an [ErrRefused] that names the tag.
func (t Tag) Refused(why any) error {
	return fmt.Errorf("%s (%s): %w: %v", t.Key, t.Address, ErrRefused, why)
}
