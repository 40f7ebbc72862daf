package plant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/gym"
	"github.com/wary/wary/problem"
)

// bootstrap runs the first line of its input. That needs no temporary file, and
// survives the batch files that stand in for Python on Windows.
const bootstrap = "import json, sys; exec(compile(json.loads(sys.stdin.readline()), 'bridge.py', 'exec'))"

func openGym(ctx context.Context, p *problem.Problem) (Conn, error) {
	p, err := p.Complete() // as far as it can be, without the environment's variables
	if err != nil {
		return nil, err
	}
	python, err := findPython()
	if err != nil {
		return nil, err
	}
	if err := checkDir(p.Plant.Dir); err != nil {
		return nil, err
	}
	c, err := startChild([]string{python, "-c", bootstrap}, p.Plant.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot start Python: %w", err)
	}
	full, err := handshake(ctx, c, p)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("gym:%s: %w", p.Plant.Gym, err), c.close())
	}
	return newProcess(c, full), nil
}

func findPython() (string, error) {
	if name := os.Getenv("WARY_PYTHON"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("WARY_PYTHON must name a Python program: %w", err)
		}
		return filepath.Abs(path) // the child runs in another folder
	}
	names := []string{"python3", "python"}
	if runtime.GOOS == "windows" { // where python3 is often a stub that opens the Store
		names = []string{"python", "py"}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("a Gymnasium environment needs Python, and there is none on the PATH: " +
		"install Python 3.10 or later and run `pip install gymnasium`, or set WARY_PYTHON to a Python that has it")
}

// handshake makes the environment, and returns p completed by its description.
func handshake(ctx context.Context, c *child, p *problem.Problem) (*problem.Problem, error) {
	timeout := seconds(p.Plant.ResetTimeout)
	if err := call(ctx, c, timeout, gym.Bridge, new(struct{})); err != nil {
		return nil, err
	}

	kwargs := tagFloats(p.Plant.Kwargs).(map[string]any)
	if p.Plant.EpisodeSteps > 0 {
		kwargs["max_episode_steps"] = p.Plant.EpisodeSteps
	}
	var made struct {
		gym.Environment
		Refusal, Missing string
	}
	err := call(ctx, c, timeout, map[string]any{"id": p.Plant.Gym, "kwargs": kwargs, "steps": p.Plant.EpisodeSteps}, &made)
	switch {
	case err != nil:
		return nil, err
	case made.Refusal != "":
		return nil, bad.Input("%s", made.Refusal)
	case made.Missing != "":
		return nil, errors.New(made.Missing)
	}

	if p, err = made.Complete(p); err != nil {
		return nil, err
	}
	names := map[string]any{"op": "name", "states": p.StateNames(), "actions": p.ActionNames()}
	return p, call(ctx, c, timeout, names, new(struct{}))
}

func call(ctx context.Context, c *child, timeout time.Duration, request, reply any) error {
	line, err := json.Marshal(request)
	if err != nil {
		return err
	}
	line, err = c.ask(ctx, line, timeout)
	switch {
	case errors.Is(err, errSilent):
		return c.fault(fmt.Sprintf("the environment was not ready within %v; you can raise plant.reset_timeout", timeout), nil)
	case err != nil && errors.Is(err, ctx.Err()):
		return err
	case err != nil:
		return c.fault(fmt.Sprintf("while making the environment, %s %v", c.cmd.Path, err), line)
	case json.Unmarshal(line, reply) != nil:
		return c.fault(c.cmd.Path+" did not run the bridge; set WARY_PYTHON to a Python that prints nothing as it starts", line)
	}
	return nil
}

// tagFloats copies a keyword argument, marking its floats: JSON would hand 1.0
// to Python as an int, and has no infinity.
func tagFloats(value any) any {
	switch value := value.(type) {
	case float64:
		return map[string]string{"__float__": strconv.FormatFloat(value, 'g', -1, 64)}
	case []any:
		tagged := make([]any, len(value))
		for i, v := range value {
			tagged[i] = tagFloats(v)
		}
		return tagged
	case map[string]any:
		tagged := make(map[string]any, len(value))
		for k, v := range value {
			tagged[k] = tagFloats(v)
		}
		return tagged
	}
	return value
}
