package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExportWritesARunsModelAndPolicy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	execute(t, dir, 0, append([]string{"run", "pendulum", "--episodes=1", "--out=run", "--set=planner.value=learned", "--set=learn.steps=42"}, quick...)...)
	if out, _ := execute(t, dir, 0, "export", "run", "--out=p.onnx"); !strings.Contains(out, "[batch, 1, 3]") {
		t.Errorf("it prints %q", out)
	}
	for _, name := range []string{"p.onnx", "p.policy.onnx"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
	if _, said := execute(t, dir, 2, "export", "run", "--out=run/model.safetensors"); !strings.Contains(said, ".onnx") {
		t.Errorf("it says %q", said)
	}
}
