// Package peers times other programs on the jobs that wary's benchmarks time.
package peers

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/kernel"
)

//go:embed *.py
var scripts embed.FS

// onlyAVX2 keeps PyTorch, MKL, oneDNN and XLA from using wider instructions.
var onlyAVX2 = []string{
	"ATEN_CPU_CAPABILITY=avx2", "MKL_ENABLE_INSTRUCTIONS=AVX2", "ONEDNN_MAX_CPU_ISA=AVX2", "XLA_FLAGS=--xla_cpu_max_isa=AVX2",
}

// Time runs one of this folder's scripts, and returns the milliseconds that it
// prints. Where wary's kernels are held to AVX2, so is the script.
func Time(python, script string, args ...string) (float64, error) {
	source, err := scripts.ReadFile(script)
	if err != nil {
		return 0, err
	}
	var stderr strings.Builder
	c := exec.Command(python, append([]string{"-c", string(source)}, args...)...)
	c.Env, c.Stderr = append(os.Environ(), "JAX_PLATFORMS=cpu"), &stderr
	if kernel.Name() == "avx2" {
		c.Env = append(c.Env, onlyAVX2...)
	}
	out, err := c.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil {
		return 0, fmt.Errorf("%s under %s: %w: %s", script, python, err, said[strings.LastIndex(said, "\n")+1:])
	}
	ms, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	if err != nil || ms <= 0 {
		return 0, fmt.Errorf("%s printed %q, and no time", script, out)
	}
	return ms, nil
}
