// Package drill drives the real wary binary as a plant would, and kills it as a
// crash would. Tests and benchmarks share it.
package drill

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Tank is the problem file for [Fill].
//
//go:embed tank.toml
var Tank string

// Fill returns a simulated tank's level after one period.
func Fill(level, pump float64) float64 { return 0.9*level + 0.04*pump }

// A Server is a running wary serve.
type Server struct {
	URL string

	command *exec.Cmd
	log     strings.Builder
	ended   chan struct{} // closed with standard error
}

// Start runs wary serve on a free port, and returns once it listens.
func Start(c *exec.Cmd) (*Server, error) {
	c.Args = append(c.Args, "--listen", "127.0.0.1:0")
	stderr, err := c.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := c.Start(); err != nil {
		return nil, err
	}
	s, url := &Server{command: c, ended: make(chan struct{})}, make(chan string, 1)
	go func() {
		defer close(s.ended)
		defer close(url)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			s.log.WriteString(lines.Text() + "\n")
			var entry struct{ Msg, URL string }
			if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
				url <- entry.URL
			}
		}
	}()
	if s.URL = <-url; s.URL == "" {
		log, err := s.wait()
		return nil, fmt.Errorf("wary serve did not start (%v):\n%s", err, log)
	}
	return s, nil
}

// Stop sends SIGTERM, and returns the log, with an error unless the exit was clean.
func (s *Server) Stop() (log string, err error) {
	if err := s.command.Process.Signal(syscall.SIGTERM); err != nil {
		return "", errors.Join(err, s.command.Process.Kill())
	}
	return s.wait()
}

func (s *Server) wait() (log string, err error) {
	<-s.ended
	return s.log.String(), s.command.Wait()
}

// A Reply is the server's answer to a step.
type Reply struct {
	Status        int
	Action        map[string]float64
	Source, Error string
}

// Step posts the tank's level.
func (s *Server) Step(seq int, level float64) (r Reply, err error) {
	body := fmt.Sprintf(`{"seq": %d, "state": {"level": %v}}`, seq, level)
	response, err := http.Post(s.URL+"/v1/step", "application/json", strings.NewReader(body))
	if err != nil {
		return r, err
	}
	r.Status = response.StatusCode
	return r, decode(response, &r)
}

// Health is the part of /healthz that counts.
type Health struct {
	Steps, Fits, Rejected int

	Bus struct {
		Status string
		Missed int
	}
}

// Health asks the server for its counts.
func (s *Server) Health() (h Health, err error) {
	response, err := http.Get(s.URL + "/healthz")
	if err != nil {
		return h, err
	}
	return h, decode(response, &h)
}

func decode(response *http.Response, into any) error {
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// A Transition is one step of the tank.
type Transition struct{ Level, Pump, Next float64 }

// Transitions reads a closed run's folder with none of wary's own code.
func Transitions(dir string) ([]Transition, error) {
	text, err := os.ReadFile(filepath.Join(dir, "transitions.csv"))
	if err != nil {
		return nil, err
	}
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	episode, level, pump := slices.Index(rows[0], "run.episode"), slices.Index(rows[0], "level"), slices.Index(rows[0], "pump")
	number := func(cell string) float64 {
		v, fault := strconv.ParseFloat(cell, 64)
		err = errors.Join(err, fault)
		return v
	}
	var all []Transition
	for i := 2; i < len(rows); i++ {
		if row, next := rows[i-1], rows[i]; row[episode] == next[episode] {
			all = append(all, Transition{number(row[level]), number(row[pump]), number(next[level])})
		}
	}
	return all, err
}
