// Package mqtt is the driver for MQTT 3.1.1, with or without TLS.
//
// Sessions are clean, and messages go at QoS 0 and are not retained, so that a
// broker never delivers an old command or an old reading from a queue.
package mqtt

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"slices"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/wary/wary/internal/app/bus/driver"
)

const keepAlive = 5 * time.Second

// New checks the tags, and returns the way to connect.
func New(c *driver.Config, given []driver.Tag) (*driver.Driver, error) {
	tags := make([]tag, len(given))
	for i := range tags {
		t, err := parse(given[i])
		if err != nil {
			return nil, err
		}
		for _, other := range tags[:i] {
			if (t.Written || other.Written) && t.clashes(&other) {
				return nil, t.Invalid("it overlaps %s, and wary writes one of them", other.Key)
			}
		}
		tags[i] = t
	}
	types := slices.Repeat([]driver.Type{driver.Float64}, len(tags))
	return &driver.Driver{Types: types, Dial: func(ctx context.Context) (driver.Conn, error) {
		conn := &conn{inbox: newInbox(tags, c), types: types, timeout: c.Timeout}
		conn.client = paho.NewClient(options(c).SetDefaultPublishHandler(func(_ paho.Client, m paho.Message) {
			conn.receive(m.Topic(), m.Payload(), m.Retained(), time.Now())
		}).SetConnectionLostHandler(func(paho.Client, error) { conn.wake() }))
		if err := conn.open(ctx); err != nil {
			conn.Close()
			return nil, err
		}
		return conn, nil
	}}, nil
}

func options(c *driver.Config) *paho.ClientOptions {
	o := paho.NewClientOptions().SetClientID("wary" + rand.Text()[:16]).SetProtocolVersion(4).SetCleanSession(true).
		SetAutoReconnect(false).SetKeepAlive(keepAlive).SetPingTimeout(max(c.Timeout, keepAlive)).
		SetConnectTimeout(driver.Handshake * c.Timeout).SetWriteTimeout(c.Timeout)
	if c.User != "" {
		o.SetUsername(c.User).SetPassword(c.Password())
	}
	if c.Server.Scheme == "mqtt" {
		return o.AddBroker("tcp://" + c.Host("1883"))
	}
	secure := &tls.Config{RootCAs: c.Roots(), ServerName: c.Server.Hostname()}
	if c.Certificate != nil {
		secure.Certificates = []tls.Certificate{*c.Certificate}
	}
	return o.AddBroker("tls://" + c.Host("8883")).SetTLSConfig(secure)
}

type conn struct {
	*inbox
	client  paho.Client
	types   []driver.Type
	timeout time.Duration
}

func (c *conn) open(ctx context.Context) error {
	if err := c.await(ctx, c.client.Connect(), driver.Handshake*c.timeout); err != nil {
		return err
	}
	topics := map[string]byte{}
	for _, t := range c.tags {
		if t.Use != driver.Unread {
			topics[t.topic] = 0
		}
	}
	token := c.client.SubscribeMultiple(topics, nil)
	if err := c.await(ctx, token, c.timeout); err != nil {
		return err
	}
	for topic, code := range token.(*paho.SubscribeToken).Result() {
		if code >= 0x80 {
			c.refuse(topic)
		}
	}
	return nil
}

func (c *conn) await(ctx context.Context, t paho.Token, timeout time.Duration) error {
	select {
	case <-t.Done():
		return t.Error()
	case <-time.After(timeout):
		return errors.New("the broker does not answer")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *conn) Read(ctx context.Context, by time.Time, into []driver.Reading) (driver.Sample, error) {
	for {
		now := time.Now()
		if err := c.Ping(ctx); err != nil {
			return driver.Sample{}, err
		}
		if sampled, ok := c.take(into, now, !now.Before(by)); ok {
			return sampled, nil
		}
		select {
		case <-c.arrived:
		case <-time.After(by.Sub(now)):
		case <-ctx.Done():
			return driver.Sample{}, ctx.Err()
		}
	}
}

// Write sends one message a topic, with all the fields that share it.
func (c *conn) Write(ctx context.Context, values []driver.Value) error {
	var topics []string
	messages := map[string]any{}
	for _, v := range values {
		t := &c.tags[v.Tag]
		if !slices.Contains(topics, t.topic) {
			topics = append(topics, t.topic)
		}
		messages[t.topic] = place(messages[t.topic], t.path, v.Raw)
	}
	for _, topic := range topics {
		payload, err := json.Marshal(messages[topic])
		if err == nil {
			err = c.await(ctx, c.client.Publish(topic, 0, false, payload), c.timeout)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Flush unsubscribes from a filter that it never used, which a broker must answer
// after reading what came before. Nothing answers a message at QoS 0, and closing
// a socket that has unread input resets the connection, with the message in it.
func (c *conn) Flush(ctx context.Context) error {
	return c.await(ctx, c.client.Unsubscribe("wary/+/flush"), c.timeout)
}

func (c *conn) Types() []driver.Type { return c.types }

// Ping sends nothing, since the library keeps the connection alive.
func (c *conn) Ping(context.Context) error {
	if !c.client.IsConnectionOpen() {
		return errors.New("the connection to the broker has closed")
	}
	return nil
}

func (c *conn) Close() { c.client.Disconnect(uint(c.timeout.Milliseconds())) }
