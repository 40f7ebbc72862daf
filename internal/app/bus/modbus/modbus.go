// Package modbus is the driver for Modbus TCP, and for Modbus RTU on a serial
// port or through a TCP gateway.
package modbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"github.com/simonvetter/modbus"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/base/bad"
)

// New checks the tags, and returns the way to connect.
func New(c *driver.Config, given []driver.Tag) (*driver.Driver, error) {
	unit := uint8(1)
	if c.UnitID != nil {
		unit = uint8(*c.UnitID)
	}
	tags, types := make([]tag, len(given)), make([]driver.Type, len(given))
	for i := range tags {
		t, err := parse(given[i], unit, c.ByteOrder)
		if err != nil {
			return nil, err
		}
		if t.unit == 0 && c.Server.Scheme == "modbus+rtu" {
			return nil, bad.Input("%s: unit 0 is a broadcast to every device on the line; give the device's own", t.Key)
		}
		for _, other := range tags[:i] {
			if (t.Written || other.Written) && t.overlaps(other.span) {
				return nil, t.Invalid("it overlaps %s, and wary writes one of them", other.Key)
			}
		}
		tags[i], types[i] = t, t.kind
	}
	settings, blocks := settings(c), gather(tags)
	return &driver.Driver{Types: types, Dial: func(context.Context) (driver.Conn, error) {
		client, err := modbus.NewClient(settings)
		if err == nil {
			err = client.Open()
		}
		if err != nil {
			return nil, err
		}
		return &conn{client, tags, types, blocks}, nil
	}}, nil
}

func settings(c *driver.Config) *modbus.ClientConfiguration {
	s := &modbus.ClientConfiguration{
		Timeout: c.Timeout, Logger: log.New(io.Discard, "", 0),
		Speed: uint(cmp.Or(c.Baud, 19200)), StopBits: uint(cmp.Or(c.StopBits, 1)),
		Parity: map[string]uint{"even": modbus.PARITY_EVEN, "odd": modbus.PARITY_ODD, "none": modbus.PARITY_NONE}[cmp.Or(c.Parity, "even")],
	}
	switch u := c.Server; {
	case u.Scheme == "modbus":
		s.URL = "tcp://" + c.Host("502")
	case u.Port() != "":
		s.URL = "rtuovertcp://" + u.Host
	case u.Host != "": // such as COM12
		s.URL = `rtu://\\.\` + u.Host
	default:
		s.URL = "rtu://" + u.Path
	}
	return s
}

// A block is the tags that one request reads.
type block struct {
	span
	tags []int
}

// gather joins the tags that adjoin. It reads no register that was not named,
// since a device may refuse a request that crosses a hole in its map.
func gather(tags []tag) (blocks []block) {
	const longest = 125 // registers in a reply
	var order []int
	for i, t := range tags {
		if t.Use != driver.Unread {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := tags[i], tags[j]
		return cmp.Or(cmp.Compare(a.unit, b.unit), cmp.Compare(a.table, b.table), cmp.Compare(a.start, b.start))
	})
	for _, i := range order {
		t := tags[i]
		if n := len(blocks); n > 0 {
			if b := &blocks[n-1]; b.unit == t.unit && b.table == t.table && t.start <= b.end() && t.end()-b.start <= longest {
				b.count, b.tags = max(b.end(), t.end())-b.start, append(b.tags, i)
				continue
			}
		}
		blocks = append(blocks, block{t.span, []int{i}})
	}
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(slices.Min(a.tags), slices.Min(b.tags)) })
	return blocks
}

type conn struct {
	client *modbus.ModbusClient
	tags   []tag
	types  []driver.Type
	blocks []block
}

func (c *conn) Read(_ context.Context, _ time.Time, into []driver.Reading) (driver.Sample, error) {
	sampled := driver.Sample{At: time.Now()}
	for _, b := range c.blocks {
		if err := c.readBlock(b, into); err != nil {
			return sampled, err
		}
	}
	return sampled, nil
}

func (c *conn) readBlock(b block, into []driver.Reading) error {
	words, err := c.fetch(b.span)
	if err != nil && !isException(err) {
		return fmt.Errorf("unit %d: %w", b.unit, err)
	}
	for _, i := range b.tags {
		switch t := &c.tags[i]; {
		case err == nil:
			into[i] = driver.Reading{Value: t.decode(words[t.start-b.start:][:t.count])}
		case len(b.tags) == 1:
			into[i] = driver.Reading{Err: fmt.Errorf("unit %d answers: %w", b.unit, err)}
		default: // to find which of them the device objects to
			if err := c.readBlock(block{t.span, []int{i}}, into); err != nil {
				return err
			}
		}
	}
	return nil
}

// fetch returns a word for each register or bit.
func (c *conn) fetch(s span) ([]uint16, error) {
	_ = c.client.SetUnitId(s.unit) // it cannot fail
	start, count := uint16(s.start), uint16(s.count)
	read := c.client.ReadCoils
	switch s.table {
	case "holding":
		return c.client.ReadRegisters(start, count, modbus.HOLDING_REGISTER)
	case "input":
		return c.client.ReadRegisters(start, count, modbus.INPUT_REGISTER)
	case "discrete":
		read = c.client.ReadDiscreteInputs
	}
	bits, err := read(start, count)
	words := make([]uint16, len(bits))
	for i, bit := range bits {
		words[i] = uint16(driver.Number(bit))
	}
	return words, err
}

func (c *conn) Write(_ context.Context, values []driver.Value) error {
	for _, v := range values {
		t := &c.tags[v.Tag]
		if err := c.store(t, v.Raw); isException(err) {
			return t.Refused(err)
		} else if err != nil {
			return fmt.Errorf("unit %d: %w", t.unit, err)
		}
	}
	return nil
}

func (c *conn) store(t *tag, raw float64) error {
	_ = c.client.SetUnitId(t.unit)
	if t.isBits() {
		return c.client.WriteCoil(uint16(t.start), raw != 0)
	}
	words := t.encode(raw)
	if len(words) == 1 { // A device may know only one of functions 6 and 16.
		if err := c.client.WriteRegister(uint16(t.start), words[0]); !errors.Is(err, modbus.ErrIllegalFunction) {
			return err
		}
	}
	return c.client.WriteRegisters(uint16(t.start), words)
}

// isException reports whether an error is the device's own answer.
func isException(err error) bool {
	e, _ := errors.AsType[modbus.Error](err)
	return slices.Contains([]modbus.Error{
		modbus.ErrIllegalFunction, modbus.ErrIllegalDataAddress, modbus.ErrIllegalDataValue, modbus.ErrServerDeviceFailure,
		modbus.ErrAcknowledge, modbus.ErrServerDeviceBusy, modbus.ErrMemoryParityError,
		modbus.ErrGWPathUnavailable, modbus.ErrGWTargetFailedToRespond,
	}, e)
}

func (c *conn) Types() []driver.Type { return c.types }

func (c *conn) Ping(context.Context) error {
	if _, err := c.fetch(c.tags[0].span); !isException(err) {
		return err
	}
	return nil
}

// Flush has nothing to wait for, since the server answers each write.
func (c *conn) Flush(context.Context) error { return nil }

func (c *conn) Close() { _ = c.client.Close() }
