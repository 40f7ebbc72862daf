// Package opcua is the driver for OPC UA over TCP: plain, signed or encrypted.
//
// It reads all nodes in one request a period, and makes no subscription, so a
// value is never one that waited in a queue.
package opcua

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/wary/wary/internal/app/bus/driver"
)

// A scalar is one of OPC UA's types of number, and its type in Go.
type scalar struct {
	driver.Type
	zero any
}

var scalars = map[ua.TypeID]scalar{
	ua.TypeIDBoolean: {driver.Bool, false},
	ua.TypeIDSByte:   {driver.Int8, int8(0)}, ua.TypeIDByte: {driver.Uint8, uint8(0)},
	ua.TypeIDInt16: {driver.Int16, int16(0)}, ua.TypeIDUint16: {driver.Uint16, uint16(0)},
	ua.TypeIDInt32: {driver.Int32, int32(0)}, ua.TypeIDUint32: {driver.Uint32, uint32(0)},
	ua.TypeIDInt64: {driver.Int64, int64(0)}, ua.TypeIDUint64: {driver.Uint64, uint64(0)},
	ua.TypeIDFloat: {driver.Float32, float32(0)}, ua.TypeIDDouble: {driver.Float64, 0.0},
}

var nodeID = regexp.MustCompile(`^(?:ns=\d+;|nsu=([^;]+);)?[isgb]=.`)

// New checks the tags and the security settings, and returns the way to connect.
func New(c *driver.Config, tags []driver.Tag) (*driver.Driver, error) {
	for i, t := range tags {
		parts := nodeID.FindStringSubmatch(t.Address)
		if parts == nil {
			return nil, t.Invalid(`expected a node's ID, such as "ns=2;s=Oven.T", "ns=2;i=1001" or "nsu=urn:oven;s=T"`)
		}
		if _, err := ua.ParseExpandedNodeID(t.Address, parts[1:]); err != nil {
			return nil, t.Invalid("%v", err)
		}
		for _, other := range tags[:i] {
			if (t.Written || other.Written) && t.Address == other.Address {
				return nil, t.Invalid("it is also %s, and wary writes one of them", other.Key)
			}
		}
	}
	l, err := newLogin(c)
	if err != nil {
		return nil, err
	}
	return &driver.Driver{Types: make([]driver.Type, len(tags)), Dial: func(ctx context.Context) (driver.Conn, error) {
		client, err := l.connect(ctx)
		if err != nil {
			return nil, err
		}
		conn := &conn{Config: c, client: client, tags: tags, types: make([]scalar, len(tags))}
		if err := conn.resolve(ctx); err != nil {
			conn.Close()
			return nil, err
		}
		return conn, nil
	}}, nil
}

type conn struct {
	*driver.Config
	client *opcua.Client
	tags   []driver.Tag
	nodes  []*ua.NodeID
	types  []scalar
}

// resolve finds the nodes, whose namespaces may be numbered anew at each start of
// the server, and their types.
func (c *conn) resolve(ctx context.Context) error {
	for _, t := range c.tags {
		node, err := ua.ParseExpandedNodeID(t.Address, c.client.Namespaces())
		if err != nil {
			return t.Invalid("the server's namespaces are %s", strings.Join(c.client.Namespaces(), ", "))
		}
		c.nodes = append(c.nodes, ua.NewNodeIDFromExpandedNodeID(node))
	}
	reply, err := c.read(ctx, ua.AttributeIDDataType, c.nodes...)
	if err != nil {
		return err
	}
	for i, r := range reply.Results {
		if r.Value == nil {
			continue
		}
		if t, ok := r.Value.Value().(*ua.NodeID); ok && t.Namespace() == 0 && t.IntID() <= id.Double {
			c.types[i] = scalars[ua.TypeID(t.IntID())]
		}
	}
	// A node that is declared as a maker's own type, or as any number, has that of its value.
	if reply, err = c.read(ctx, ua.AttributeIDValue, c.nodes...); err != nil {
		return err
	}
	for i, r := range reply.Results {
		if c.types[i].zero == nil && r.Value != nil {
			c.types[i] = scalars[r.Value.Type()]
		}
	}
	return nil
}

func (c *conn) read(ctx context.Context, attribute ua.AttributeID, nodes ...*ua.NodeID) (*ua.ReadResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	request := &ua.ReadRequest{TimestampsToReturn: ua.TimestampsToReturnSource}
	for _, node := range nodes {
		request.NodesToRead = append(request.NodesToRead, &ua.ReadValueID{NodeID: node, AttributeID: attribute})
	}
	reply, err := c.client.Read(ctx, request)
	if err == nil && len(reply.Results) != len(nodes) {
		err = fmt.Errorf("the server gave %d values for %d nodes", len(reply.Results), len(nodes))
	}
	return reply, err
}

func (c *conn) Read(ctx context.Context, _ time.Time, into []driver.Reading) (driver.Sample, error) {
	sampled := driver.Sample{At: time.Now()}
	reply, err := c.read(ctx, ua.AttributeIDValue, c.nodes...)
	if err != nil {
		return sampled, err
	}
	for i, r := range reply.Results {
		into[i].Value, into[i].Err = c.number(i, r, reply.ResponseHeader.Timestamp)
	}
	return sampled, nil
}

// number judges a value's age by the server's own clock, which says now.
func (c *conn) number(i int, r *ua.DataValue, now time.Time) (float64, error) {
	if slices.Contains(wrongTag, r.Status&^0xffff) {
		return 0, fmt.Errorf("the server answers %s", name(r.Status))
	}
	if !isGood(r.Status) {
		return 0, fmt.Errorf("%w: its quality is %s", driver.ErrNoValue, name(r.Status))
	}
	if r.Value == nil || r.Value.Value() == nil {
		return 0, fmt.Errorf("%w: it is null", driver.ErrNoValue)
	}
	if _, ok := scalars[r.Value.Type()]; !ok || r.Value.Has(ua.VariantArrayValues) {
		return 0, fmt.Errorf("the node holds a %T, not one number", r.Value.Value())
	}
	if use := c.tags[i].Use; c.Fresh > 0 && (use == driver.Sampled || use == driver.Sparse) && now.Sub(r.SourceTimestamp) > c.Fresh {
		return 0, fmt.Errorf("%w: its source's timestamp is older than bus.max_age", driver.ErrNoValue)
	}
	if b, ok := r.Value.Value().(bool); ok {
		return driver.Number(b), nil
	}
	return reflect.ValueOf(r.Value.Value()).Convert(reflect.TypeFor[float64]()).Float(), nil
}

// wrongTag lists the statuses that waiting will not mend.
var wrongTag = []ua.StatusCode{
	ua.StatusBadNodeIDUnknown, ua.StatusBadNodeIDInvalid, ua.StatusBadAttributeIDInvalid, ua.StatusBadNotReadable, ua.StatusBadUserAccessDenied,
}

// isGood excludes Uncertain as well as Bad.
func isGood(s ua.StatusCode) bool { return s>>30 == 0 }

func name(s ua.StatusCode) string {
	if known, ok := ua.StatusCodes[s&^0xffff]; ok {
		return strings.TrimPrefix(known.Name, "Status")
	}
	return fmt.Sprintf("status %#x", uint32(s))
}

// Write sends bare values: many PLCs refuse one with a status or a timestamp.
func (c *conn) Write(ctx context.Context, values []driver.Value) error {
	request := new(ua.WriteRequest)
	for _, v := range values {
		var value any = v.Raw != 0
		if t := c.types[v.Tag]; t.zero == nil {
			return c.tags[v.Tag].Refused("the server has no such node that holds a number")
		} else if t.Type != driver.Bool {
			value = reflect.ValueOf(v.Raw).Convert(reflect.TypeOf(t.zero)).Interface()
		}
		request.NodesToWrite = append(request.NodesToWrite, &ua.WriteValue{
			NodeID: c.nodes[v.Tag], AttributeID: ua.AttributeIDValue,
			Value: &ua.DataValue{EncodingMask: ua.DataValueValue, Value: ua.MustVariant(value)},
		})
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	reply, err := c.client.Write(ctx, request)
	if err != nil {
		return err
	}
	if len(reply.Results) != len(values) {
		return fmt.Errorf("the server answered %d writes of %d", len(reply.Results), len(values))
	}
	for i, status := range reply.Results {
		if !isGood(status) {
			return c.tags[values[i].Tag].Refused(name(status))
		}
	}
	return nil
}

func (c *conn) Types() []driver.Type {
	types := make([]driver.Type, len(c.types))
	for i, t := range c.types {
		types[i] = t.Type
	}
	return types
}

func (c *conn) Ping(ctx context.Context) error {
	_, err := c.read(ctx, ua.AttributeIDValue, ua.NewNumericNodeID(0, id.Server_ServerStatus_State))
	return err
}

// Flush has nothing to wait for, since the server answers each write.
func (c *conn) Flush(context.Context) error { return nil }

func (c *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), c.Timeout)
	defer cancel()
	_ = c.client.Close(ctx)
}
