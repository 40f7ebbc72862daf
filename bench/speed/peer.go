package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/wary/wary/internal/app/workload"
)

// A peer is one way in which peer.py can do a job.
type peer struct {
	name, library  string
	bf16, compiled bool
}

// Those in float32 come first.
var rivals = []peer{
	{"JAX", "jax", false, false}, {"PyTorch", "torch", false, false}, {"PyTorch compiled", "torch", false, true},
	{"JAX bf16", "jax", true, false}, {"PyTorch bf16", "torch", true, false}, {"PyTorch compiled bf16", "torch", true, true},
}

// ms returns the median time that peer.py prints.
func (p peer) ms(j job) (float64, error) {
	c := exec.Command(*python, filepath.Join(*peers, "peer.py"), p.library, j.verb(), j.workload)
	if p.bf16 {
		c.Args = append(c.Args, "--bf16")
	}
	if p.compiled {
		c.Args = append(c.Args, "--compile")
	}
	var stderr strings.Builder
	c.Stderr = &stderr
	out, err := c.Output()
	if err != nil {
		said := strings.TrimSpace(stderr.String())
		return 0, fmt.Errorf("%w: %s", err, said[max(len(said)-400, 0):])
	}
	var result struct{ MS float64 }
	if json.Unmarshal(out, &result) != nil || result.MS <= 0 {
		return 0, fmt.Errorf("peer.py printed %q, and no time", out)
	}
	return result.MS, nil
}

// checkSizes makes sure that wary and the peers do the same work.
func checkSizes() error {
	path := filepath.Join(*peers, "workloads.json")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var theirs map[string]workload.Size
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&theirs); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !reflect.DeepEqual(theirs, workload.Sizes) {
		return fmt.Errorf("%s has the workloads\n%+v\nbut wary has\n%+v", path, theirs, workload.Sizes)
	}
	return nil
}
