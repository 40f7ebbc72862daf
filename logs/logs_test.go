package logs_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/dynamics"
	"github.com/wary/wary/logs"
	"github.com/wary/wary/problem"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The tutorial's log is of a simulated heater. Its last 200 rows are kept back.
func Example() {
	ctx, paths := context.Background(), []string{"../examples/heater/heater.csv"}
	p, err := problem.Load("../examples/heater/heater.toml", "model.members=2", "model.hidden=[8]", "model.history=4")
	check(err)

	train, err := logs.Read(p, paths, logs.Options{To: 800})
	check(err)
	model, err := train.Fit(ctx, logs.Options{})
	check(err)
	scores, err := logs.Evaluate(ctx, model, paths, logs.Options{From: 800})
	check(err)
	forecast, err := logs.Predict(model, paths, 60, logs.Options{From: 900})
	check(err)

	fmt.Println(train.Transitions, "transitions in", len(train.Rows()), "episode")
	fmt.Println("better than holding the last value:", scores.Scores[1][0].RMSE < scores.Scores[1][0].Hold/2)
	fmt.Println("a forecast up to row", forecast.Rows[len(forecast.Mean)-1])
	// Output:
	// 799 transitions in 1 episode
	// better than holding the last value: true
	// a forecast up to row 959
}

func TestErrorsNameFields(t *testing.T) {
	model, err := dynamics.Load("../testdata/v1/model.safetensors")
	check(err)
	second := func(_ any, err error) error { return err }
	other := &problem.Problem{States: []problem.State{{Name: "x"}}, Actions: []problem.Action{{Name: "u"}}}
	for want, err := range map[string]error{
		"the problem is nil":  second(logs.Read(nil, nil, logs.Options{})),
		"no log was given":    second(logs.Read(other, nil, logs.Options{})),
		"come from Read":      second(new(logs.Log).Fit(t.Context(), logs.Options{})),
		"not been fitted":     second(logs.Evaluate(t.Context(), nil, nil, logs.Options{})),
		"Options.Horizons: 0": second(logs.Evaluate(t.Context(), model, nil, logs.Options{Horizons: []int{0}})),
		"Options.From = 0":    second(logs.Predict(model, nil, 1, logs.Options{})),
		"the model's states":  second(logs.Predict(model, nil, 1, logs.Options{Problem: other})),
	} {
		if !errors.Is(err, wary.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTheProblemKeepsTheColumnsThatWereGiven(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.csv")
	if err := os.WriteFile(path, []byte("TI7,u\n1,5\n2,6\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := &problem.Problem{States: []problem.State{{Name: "x", From: "a + b"}}, Actions: []problem.Action{{Name: "u"}}}
	l, err := logs.Read(p, []string{path}, logs.Options{Columns: map[string]string{"x": "TI7"}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := logs.Read(l.Problem, []string{path}, logs.Options{}); err != nil || p.States[0].From == "" {
		t.Errorf("got %v, and the caller's own state is now %+v", err, p.States[0])
	}
}
