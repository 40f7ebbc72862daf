package problem

import (
	"errors"
	"math"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Bus says how "wary serve" reaches a PLC. It holds no secret, since runs and
// models keep a copy of their problem.
type Bus struct {
	URL string // modbus://, modbus+rtu://, mqtt://, mqtts:// or opc.tcp://

	Heartbeat string // tag that wary keeps changing
	Permit    string // tag that must be other than 0 for wary to drive
	Counter   string // tag that the PLC keeps changing

	Timeout float64 // seconds for a request; 0 for 1
	MaxAge  float64 // seconds for which an MQTT or OPC UA value stays fresh

	UnitID    *int   // Modbus; nil for 1
	ByteOrder string // Modbus: "abcd" (default), "cdab", "badc" or "dcba"
	Baud      int    // Modbus RTU; 0 for 19200
	Parity    string // Modbus RTU: "even" (default), "odd" or "none"
	StopBits  int    // Modbus RTU; 0 for 1

	Security     string // OPC UA: "none", "sign" or "encrypt"
	User         string
	PasswordFile string
	CAFile       string // the server's certificate, or its authority's
	CertFile     string // wary's certificate
	KeyFile      string // and its key
}

// A Tag is a variable's place on the bus. The value is the raw number times
// Scale, plus Offset.
type Tag struct {
	Address string
	Scale   float64 // 0 for 1
	Offset  float64
}

const passwordAdvice = "a problem is copied into runs and models, so it may hold no password; " +
	"set bus.user, and put the password in the file that bus.password_file names, or in WARY_BUS_PASSWORD"

func (b *Bus) settings() []setting {
	return []setting{
		bind("url", &b.URL, text),
		bind("heartbeat", &b.Heartbeat, text),
		bind("permit", &b.Permit, text),
		bind("counter", &b.Counter, text),
		bind("timeout", &b.Timeout, positive),
		bind("max_age", &b.MaxAge, positive),
		bind("unit_id", &b.UnitID, optional(whole)),
		bind("byte_order", &b.ByteOrder, choice),
		bind("baud", &b.Baud, count),
		bind("parity", &b.Parity, choice),
		bind("stop_bits", &b.StopBits, count),
		bind("security", &b.Security, choice),
		bind("user", &b.User, text),
		{"password", func(any) error { return errors.New(passwordAdvice) }, func() string { return "" }},
		bind("password_file", &b.PasswordFile, text),
		bind("ca_file", &b.CAFile, text),
		bind("cert_file", &b.CertFile, text),
		bind("key_file", &b.KeyFile, text),
	}
}

func (t *Tag) settings() []setting {
	return []setting{bind("tag", &t.Address, text), bind("scale", &t.Scale, nonZero), bind("offset", &t.Offset, number)}
}

var nonZero = codec[float64]{func(value any) (float64, error) {
	x, err := number.read(value)
	if err == nil && x == 0 {
		err = errors.New("may not be 0; for 1, leave the key out")
	}
	return x, err
}, number.write}

func (b *Bus) options() []option {
	return []option{
		{"bus.byte_order", &b.ByteOrder, "", []string{"abcd", "cdab", "badc", "dcba"}},
		{"bus.parity", &b.Parity, "", []string{"even", "odd", "none"}},
		{"bus.security", &b.Security, "", []string{"none", "sign", "encrypt"}},
	}
}

// locate makes the paths of the bus's files absolute, taking them from dir.
func (b *Bus) locate(dir string) (err error) {
	for _, path := range []*string{&b.PasswordFile, &b.CAFile, &b.CertFile, &b.KeyFile} {
		if *path != "" && !filepath.IsAbs(*path) && err == nil {
			*path, err = filepath.Abs(filepath.Join(dir, *path))
		}
	}
	return err
}

// busKeys lists the schemes of a bus's URL, and the keys that only some of them use.
var busKeys = map[string][]string{
	"modbus":     {"unit_id", "byte_order"},
	"modbus+rtu": {"unit_id", "byte_order", "baud", "parity", "stop_bits"},
	"mqtt":       {"max_age", "user", "password_file"},
	"mqtts":      {"max_age", "user", "password_file", "ca_file", "cert_file", "key_file"},
	"opc.tcp":    {"max_age", "user", "password_file", "ca_file", "cert_file", "key_file", "security"},
}

// bus leaves the tags' addresses to the drivers, which only "wary serve" links.
func (c *checker) bus() {
	c.eachTag(func(where place, t Tag) {
		c.finite(where.key("scale"), t.Scale)
		c.finite(where.key("offset"), t.Offset)
		c.require(t.Scale == 0 || math.Abs(t.Scale) >= 1/maxMagnitude, where.key("scale"), "is too near 0")
		c.require(t.Address != "" || t == Tag{}, where.key("tag"), "is missing: scale and offset apply to a tag on a bus; to scale a log's column, use from")
	})
	b := &c.Bus
	if *b == (Bus{}) {
		return
	}
	scheme := c.busURL()
	for _, s := range b.settings() {
		common := slices.Contains([]string{"url", "heartbeat", "permit", "counter", "timeout"}, s.key)
		c.require(common || s.write() == "" || slices.Contains(busKeys[scheme], s.key), at("bus."+s.key), "has no use with %s://", scheme)
	}
	c.within(at("bus.timeout"), b.Timeout, 0, maxSeconds)
	c.within(at("bus.max_age"), b.MaxAge, 0, maxSeconds)
	c.within(at("bus.baud"), float64(b.Baud), 0, 4e6)
	c.require(0 <= b.StopBits && b.StopBits <= 2, at("bus.stop_bits"), "must be 1 or 2, found %d", b.StopBits)
	if b.UnitID != nil {
		c.within(at("bus.unit_id"), float64(*b.UnitID), 0, 255)
	}
	c.require(b.PasswordFile == "" || b.User != "", at("bus.password_file"), "needs bus.user")
	c.require(b.CertFile == "" || b.KeyFile != "", at("bus.cert_file"), "needs bus.key_file")
	c.require(b.KeyFile == "" || b.CertFile != "", at("bus.key_file"), "needs bus.cert_file")
}

// busURL returns the scheme. It never repeats the URL, which may hold a secret.
func (c *checker) busURL() string {
	where := at("bus.url")
	c.require(!strings.Contains(c.Bus.URL, "@"), where, passwordAdvice)
	c.require(!strings.ContainsAny(c.Bus.URL, "?#"), where, "takes no options after ? or #; they are keys of [bus]")
	u, err := url.Parse(c.Bus.URL)
	if err != nil || busKeys[u.Scheme] == nil || u.Hostname() == "" && (u.Scheme != "modbus+rtu" || u.Path == "") {
		c.fail(where, "expected modbus://HOST:PORT, modbus+rtu:///dev/ttyUSB0, mqtt://HOST:PORT, mqtts://HOST:PORT or opc.tcp://HOST:PORT")
		return ""
	}
	c.require(strings.Trim(u.Path, "/") == "" || u.Scheme == "opc.tcp" || u.Host == "", where,
		"takes no path after the host; a serial port has three slashes, as in modbus+rtu:///dev/ttyUSB0")
	return u.Scheme
}

func (c *checker) eachTag(do func(place, Tag)) {
	for i, s := range c.States {
		do(variable("state", i, s.Name), s.Tag)
	}
	for i, a := range c.Actions {
		do(variable("action", i, a.Name), a.Tag)
	}
	for i, d := range c.Disturbances {
		do(variable("disturbance", i, d.Name), d.Tag)
	}
	for i, s := range c.Setpoints {
		do(variable("setpoint", i, s.Name), s.Tag)
	}
}

var secret = regexp.MustCompile(`(?is)(://).*(@)|(://[^?]*\?).*|(\bpassword["']?\s*[=:]).*`)

// conceal hides a password in text that a message is about to repeat.
func conceal(s string) string { return secret.ReplaceAllString(s, "$1$3$4***$2") }
