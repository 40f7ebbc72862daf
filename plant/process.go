package plant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/gym"
	"github.com/wary/wary/internal/input/wire"
	"github.com/wary/wary/problem"
)

// A process is a plant that answers each line of JSON with another.
type process struct {
	child   *child
	problem *problem.Problem
	decoder *wire.Decoder
	keys    [][]byte // the actions' names, as JSON
	started bool     // a reset has been sent
	err     error    // the fault after which no reply can be trusted
}

func openCommand(p *problem.Problem) (Conn, error) {
	p, err := p.Complete()
	if err != nil {
		return nil, err
	}
	if err := checkDir(p.Plant.Dir); err != nil {
		return nil, err
	}
	c, err := startChild(p.Plant.Command, p.Plant.Dir)
	if err != nil {
		return nil, bad.Input("cannot start plant.command %q: %w; it is a list of the program and its arguments, run without a shell", p.Plant.Command, err)
	}
	return newProcess(c, p), nil
}

// checkDir comes before starting a child, whose error would blame the program.
func checkDir(dir string) error {
	if _, err := os.Stat(dir); dir != "" && err != nil {
		return bad.Input("cannot use the plant's folder: %w", err)
	}
	return nil
}

func newProcess(c *child, p *problem.Problem) *process {
	proc := &process{child: c, problem: p, decoder: wire.NewDecoder(p)}
	proc.decoder.Lenient = true
	for _, a := range p.Actions {
		key, _ := json.Marshal(a.Name) // a string always encodes
		proc.keys = append(proc.keys, key)
	}
	c.period = seconds(min(p.Step, p.Plant.Timeout))
	return proc
}

func (p *process) Problem() *problem.Problem { return p.problem }

func (p *process) Reset(ctx context.Context, seed uint64) (Observation, error) {
	request := fmt.Appendf(nil, `{"op": "reset", "seed": %d`, gym.Seed(seed))
	if p.problem.Step > 0 {
		request = appendFloat(append(request, `, "step": `...), p.problem.Step)
	}
	p.started = p.started || ctx.Err() == nil
	obs, err := p.exchange(ctx, append(request, '}'), "reset", "plant.reset_timeout", p.problem.Plant.ResetTimeout)
	obs.First = err == nil
	return obs, err
}

func (p *process) Step(ctx context.Context, action []float64) (Observation, error) {
	if err := checkAction(p.problem, action); err != nil {
		return Observation{}, err
	}
	return p.exchange(ctx, p.stepRequest(action), "step", "plant.timeout", p.problem.Plant.Timeout)
}

// Stop sends a last action, even while a reply is outstanding, and waits
// briefly for the plant to confirm it.
func (p *process) Stop(action []float64) error {
	if err := checkAction(p.problem, action); err != nil || !p.started {
		return err
	}
	if err := p.child.tell(p.stepRequest(action)); err != nil {
		return fmt.Errorf("the plant %w", err)
	}
	return nil
}

func (p *process) Close() error {
	if p.err == nil {
		p.err = errors.New("the plant is closed")
	}
	return p.child.close()
}

func (p *process) exchange(ctx context.Context, request []byte, op, setting string, timeout float64) (Observation, error) {
	if p.err != nil {
		return Observation{}, p.err
	}
	line, err := p.child.ask(ctx, request, seconds(timeout))
	switch {
	case err == nil:
		m, err := p.decoder.Decode(line)
		if err == nil {
			m.Seq = nil // a pipe neither drops nor repeats
			return Observation(m), nil
		}
		// Not %w: a plant that misbehaves is a failure, not bad input.
		p.err = p.child.fault(fmt.Sprintf("the plant's reply to a %s is wrong: %v", op, err), line)
	case errors.Is(err, ctx.Err()):
		return Observation{}, err
	case errors.Is(err, errSilent):
		p.err = p.child.fault(fmt.Sprintf("the plant did not answer a %s within %g s; it must end each reply with a newline and flush it, or you can raise %s", op, timeout, setting), line)
	default:
		p.err = p.child.fault(fmt.Sprintf("at a %s, the plant %v", op, err), line)
	}
	// A plant with a fallback has to live until Stop has sent it.
	if !slices.ContainsFunc(p.problem.Actions, func(a problem.Action) bool { return a.Fallback != "" }) {
		p.err = errors.Join(p.err, p.child.close())
	}
	return Observation{}, p.err
}

func (p *process) stepRequest(action []float64) []byte {
	b := append(make([]byte, 0, 64+32*len(action)), `{"op": "step", "action": {`...)
	for i, v := range action {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = appendFloat(append(append(b, p.keys[i]...), ": "...), v)
	}
	return append(b, "}}"...)
}

// appendFloat writes no exponent, so that a shell script can read the number.
func appendFloat(b []byte, v float64) []byte { return strconv.AppendFloat(b, v, 'f', -1, 64) }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func (*process) sealed() {}
