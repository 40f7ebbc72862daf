// Package rig puts a simulated PLC behind the servers of pymodbus, mosquitto and
// asyncua, on loopback, and kills them as a crash would. Tests and benchmarks share it.
package rig

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
)

// The kinds of server.
const (
	Modbus  = "modbus"
	RTU     = "rtu"     // on a pseudo-terminal
	Gateway = "gateway" // RTU over TCP
	MQTT    = "mqtt"
	OPCUA   = "opcua"
)

// A Server is a bus's server, as its PLC sees it. It is for one goroutine.
type Server interface {
	URL() string
	// Start returns once the server answers. It has forgotten all values.
	Start() error
	Kill() error
	// Exchange sets some tags' raw numbers, and then gets those of others.
	Exchange(set map[string]any, get ...string) ([]float64, error)
	Close()
}

// A Config describes a server.
type Config struct {
	Kind string   `json:"kind"`
	Tags []string `json:"tags"` // OPC UA's nodes
	Dir  string   `json:"-"`    // for mosquitto's files

	// With a certificate, the server admits only secure connections. With a password,
	// it admits only the user "wary".
	Cert     string `json:"cert"`
	Key      string `json:"key"`
	Password string `json:"password"`

	Port int `json:"port"`
}

// NewServer starts a server on a free port.
func NewServer(c Config) (s Server, err error) {
	if c.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if c.Kind == MQTT {
		s, err = newBroker(c)
	} else {
		s, err = newScript(c)
	}
	if err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// FreePort returns a port of 127.0.0.1 that nothing listens on.
func FreePort() (int, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}

func python() string { return cmp.Or(os.Getenv("WARY_PYTHON"), "python3") }

//go:embed testdata/server.py
var source string

// A script is testdata/server.py at work.
type script struct {
	serial  bool
	command *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
	errors  bytes.Buffer
	reply   struct {
		URL    string
		Values []float64
	}
}

func newScript(c Config) (*script, error) {
	config, _ := json.Marshal(c)
	s := &script{serial: c.Kind == RTU, command: exec.Command(python(), "-W", "ignore", "-c", source, string(config))}
	s.command.Stderr = &s.errors
	in, inErr := s.command.StdinPipe()
	out, outErr := s.command.StdoutPipe()
	if err := errors.Join(inErr, outErr, s.command.Start()); err != nil {
		return nil, err
	}
	s.in, s.out = in, json.NewDecoder(out)
	return s, s.hear()
}

func (s *script) hear() error {
	s.reply.Values = nil
	if err := s.out.Decode(&s.reply); err != nil {
		s.Close()
		return fmt.Errorf("the server's script: %w\n%s", err, &s.errors)
	}
	return nil
}

func (s *script) ask(request any) error {
	if err := json.NewEncoder(s.in).Encode(request); err != nil {
		return err
	}
	return s.hear()
}

func (s *script) URL() string  { return s.reply.URL }
func (s *script) Start() error { return s.ask("start") }
func (s *script) Kill() error  { return s.ask("kill") }

func (s *script) Exchange(set map[string]any, get ...string) ([]float64, error) {
	err := s.ask(map[string]any{"set": set, "get": get})
	return s.reply.Values, err
}

func (s *script) Close() {
	_ = s.in.Close()
	_ = s.command.Wait()
}
