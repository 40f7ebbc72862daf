package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/wary/wary/internal/input/process"
)

// An exported problem runs its plant with a copy of this program, and this verb.
const program, speakVerb = "plant.exe", "speak" // Windows needs the ending

// export writes what the wary command needs: for each plant a problem file and
// seed 0's logs, and the program that simulates it.
func export(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, program), binary, 0o777); err != nil {
		return err
	}
	for _, p := range plants {
		stem := filepath.Join(dir, p.Name)
		file := fmt.Appendf([]byte(p.File()), "plant.command = [%q, %q, %q]\n", "./"+program, speakVerb, p.Name)
		if err := os.WriteFile(stem+".toml", file, 0o666); err != nil {
			return err
		}
		for _, kind := range p.LogKinds() {
			var csv bytes.Buffer
			if err := p.WriteCSV(&csv, p.Log(kind, 0, p.Rows)); err != nil {
				return err
			}
			if err := os.WriteFile(fmt.Sprintf("%s-%s.csv", stem, kind), csv.Bytes(), 0o666); err != nil {
				return err
			}
		}
		fmt.Printf("wary fit %[1]s.toml %[1]s-%[2]s.csv --out %[1]s.safetensors && wary run %[1]s.toml --model %[1]s.safetensors --episodes 1\n", stem, p.Usual)
	}
	return nil
}

// speak runs a plant's test episodes over wary's process protocol.
func speak(name string, in io.Reader, out io.Writer) error {
	p := process.Find(name)
	if p == nil {
		return fmt.Errorf("there is no plant %q", name)
	}
	prob, sim := p.Problem(), p.Start(0)
	for requests, replies := json.NewDecoder(in), json.NewEncoder(out); requests.More(); {
		var request struct {
			Op     string
			Seed   uint64
			Action map[string]float64
		}
		if err := requests.Decode(&request); err != nil {
			return err
		}
		switch request.Op {
		case "reset":
			sim = p.Start(request.Seed)
		case "step":
			var action []float64
			for _, name := range prob.ActionNames() {
				action = append(action, request.Action[name])
			}
			sim.Step(action)
		}
		if err := replies.Encode(map[string]any{
			"state": named(prob.StateNames(), sim.State), "applied": named(prob.ActionNames(), sim.Applied),
			"disturbance": named(prob.DisturbanceNames(), sim.Disturbance), "setpoint": named(prob.SetpointNames(), sim.Setpoint),
		}); err != nil {
			return err
		}
	}
	return nil
}

func named[T any](names []string, values []T) map[string]T {
	m := map[string]T{}
	for i, name := range names {
		m[name] = values[i]
	}
	return m
}
