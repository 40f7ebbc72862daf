package drill

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Killer crashes wary again and again in one folder, resuming each time.
type Killer struct {
	Command func(args ...string) *exec.Cmd // wary, to run in Dir
	Dir     string                         // empty at first
	Kills   int
	Rand    *rand.Rand
}

// A Toll counts transitions after the last resume.
type Toll struct {
	Acknowledged int
	Lost         int // acknowledged, and not in the folder
	False        int // in the folder twice, or never made by the plant
}

// A life spans several refits and saves of the model. Every fourth kill comes
// sooner, while the process opens its folder.
const life, infancy = 150 * time.Millisecond, 30 * time.Millisecond

func (k *Killer) within(d time.Duration) time.Duration { return time.Duration(k.Rand.Int64N(int64(d))) }

// kill starts a command and kills it within a time of its being ready.
func (k *Killer) kill(c *exec.Cmd, ready func() bool, within time.Duration) error {
	var stderr bytes.Buffer
	c.Stderr = &stderr
	if err := c.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- c.Wait() }()
	for !ready() && len(ended) == 0 {
		time.Sleep(2 * time.Millisecond)
	}
	time.Sleep(k.within(within))
	_ = c.Process.Kill()
	if err := <-ended; c.ProcessState.Exited() {
		return fmt.Errorf("wary ended by itself (%v):\n%s", err, &stderr)
	}
	return nil
}

func atOnce() bool { return true }

// Serve kills wary serve under a client that never pauses, and that repeats its
// unanswered request to the next server. An error means that it did not resume.
func (k *Killer) Serve() (toll Toll, err error) {
	if err := os.WriteFile(filepath.Join(k.Dir, "tank.toml"), []byte(Tank), 0o644); err != nil {
		return toll, err
	}
	args := []string{"serve", "tank.toml", "--out", "run", "--resume"}
	var tank client
	for i := range k.Kills {
		if i%4 == 0 {
			err = k.kill(k.Command(append(args, "--listen", "127.0.0.1:0")...), atOnce, infancy)
		} else {
			err = k.killUnderLoad(k.Command(args...), &tank)
		}
		if err != nil {
			return toll, err
		}
	}
	s, err := Start(k.Command(args...))
	if err != nil {
		return toll, err
	}
	health, err := s.Health()
	if _, stopped := s.Stop(); err != nil || stopped != nil {
		return toll, errors.Join(err, stopped)
	}
	kept, err := Transitions(filepath.Join(k.Dir, "run"))
	if err == nil && health.Steps != len(kept) {
		err = fmt.Errorf("the server resumed with %d transitions of %d", health.Steps, len(kept))
	}
	return count(tank.acknowledged, tank.made, kept), err
}

func (k *Killer) killUnderLoad(c *exec.Cmd, tank *client) error {
	s, err := Start(c)
	if err != nil {
		return err
	}
	for range 3 { // so that every life makes a transition
		err = errors.Join(err, tank.step(s))
	}
	time.AfterFunc(k.within(life), func() { _ = c.Process.Kill() })
	for err == nil {
		err = tank.step(s)
	}
	if log, exit := s.wait(); c.ProcessState.Exited() || errors.Is(err, errRefused) {
		return fmt.Errorf("%w (%v):\n%s", err, exit, log)
	}
	return nil
}

// A client is the tank, which waits at its level until a request is answered.
type client struct {
	seq                int
	level              float64
	server             *Server // that gave the last answer
	streak             int     // of its answers
	made, acknowledged []Transition
}

var errRefused = errors.New("the server refused a step")

func (c *client) step(s *Server) error {
	r, err := s.Step(c.seq, c.level)
	if err != nil {
		return err
	}
	if r.Status != http.StatusOK {
		return fmt.Errorf("%w: %s", errRefused, r.Error)
	}
	// Across a restart there is no transition, and the first reply may be a stored one.
	if c.server == s && c.streak > 1 {
		c.acknowledged = append(c.acknowledged, c.made[len(c.made)-1])
	}
	if c.server != s {
		c.server, c.streak = s, 0
	}
	c.streak++
	pump := r.Action["pump"]
	next := Fill(c.level, pump) + rand.Float64()/100 // noise tells transitions apart
	c.made = append(c.made, Transition{c.level, pump, next})
	c.seq, c.level = c.seq+1, next
	return nil
}

// counter is a plant whose level counts up from $FIRST. A request shows that wary
// has taken in the reply before it, and the plant notes those that ended a step.
const counter = `level=$FIRST
while read -r request; do
	[ -n "$stepped" ] && echo $level >> acknowledged
	case $request in *reset*) stepped= ;; *) stepped=1 ;; esac
	level=$((level + 1))
	echo "{\"state\": {\"level\": $level}}"
done
`

// Run kills wary run, which drives a shell script. An error means that it did not resume.
func (k *Killer) Run() (toll Toll, err error) {
	const plant = "\n[plant]\ncommand = [\"sh\", \"counter.sh\"]\nepisode_steps = 25\n"
	for name, text := range map[string]string{"tank.toml": Tank + plant, "counter.sh": counter, "acknowledged": ""} {
		if err := os.WriteFile(filepath.Join(k.Dir, name), []byte(text), 0o644); err != nil {
			return toll, err
		}
	}
	command := func(life int, args ...string) *exec.Cmd {
		c := k.Command(slices.Concat([]string{"run", "tank.toml", "--out", "run", "--resume", "--episodes", "1000000", "--set", "planner.allow_unidentified=true"}, args)...)
		c.Env = append(c.Environ(), "FIRST="+strconv.Itoa((life+1)*100_000))
		return c
	}
	noted := func() []string {
		text, _ := os.ReadFile(filepath.Join(k.Dir, "acknowledged"))
		return strings.Fields(string(text))
	}
	for i := range k.Kills {
		before := len(noted())
		ready, within := func() bool { return len(noted()) > before+1 }, life
		if i%4 == 0 {
			ready, within = atOnce, infancy
		}
		if err := k.kill(command(i, "--set", "learn.background="+strconv.FormatBool(i%2 == 0)), ready, within); err != nil {
			return toll, err
		}
	}

	text, _ := os.ReadFile(filepath.Join(k.Dir, "run", "transitions.csv"))
	steps := bytes.Count(text, []byte("\n")) + 5 // a few more than it holds
	if out, err := command(k.Kills, "--set", "learn.steps="+strconv.Itoa(steps)).CombinedOutput(); err != nil {
		return toll, fmt.Errorf("the last resume failed: %w\n%s", err, out)
	}
	kept, err := Transitions(filepath.Join(k.Dir, "run"))
	if err == nil && len(kept) != steps {
		err = fmt.Errorf("the run ended with %d transitions, not %d", len(kept), steps)
	}
	var acknowledged, possible []Transition
	for _, line := range noted() {
		level, fault := strconv.ParseFloat(line, 64)
		acknowledged, err = append(acknowledged, Transition{Level: level - 1, Next: level}), errors.Join(err, fault)
	}
	for i, t := range kept {
		kept[i].Pump = 0 // the counter takes no notice of it
		possible = append(possible, Transition{Level: t.Level, Next: t.Level + 1})
	}
	return count(acknowledged, possible, kept), err
}

func count(acknowledged, made, kept []Transition) Toll {
	toll, unseen, found := Toll{Acknowledged: len(acknowledged)}, map[Transition]bool{}, map[Transition]bool{}
	for _, t := range made {
		unseen[t] = true
	}
	for _, t := range kept {
		if !unseen[t] {
			toll.False++
		}
		unseen[t], found[t] = false, true
	}
	for _, t := range acknowledged {
		if !found[t] {
			toll.Lost++
		}
	}
	return toll
}
