// Package source resolves the PROBLEM of a command line: a built-in task,
// gym:ID or a file.
package source

import (
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/task"
	"github.com/wary/wary/plant"
	"github.com/wary/wary/problem"
)

//go:embed gym.toml
var gymFile string

// Text returns the problem file of a built-in task or of gym:ID.
func Text(name string) (text []byte, ok bool) {
	if id, ok := strings.CutPrefix(name, "gym:"); ok && id != "" {
		return []byte(strings.Replace(gymFile, `"ID"`, strconv.Quote(id), 1)), true
	}
	if t, err := task.Find(name); err == nil {
		return t.File(), true
	}
	return nil, false
}

// Load reads a problem and applies KEY=VALUE settings to it.
func Load(name string, set []string) (*problem.Problem, error) {
	if text, ok := Text(name); ok {
		return problem.Parse(name, text, set...)
	}
	if name == "gym:" {
		return nil, bad.Input("gym: needs an environment's ID, as in gym:Pendulum-v1")
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, `./\`) {
		if regexp.MustCompile(`-v\d+$`).MatchString(name) {
			return nil, bad.Input("%q is not a file; for a Gymnasium environment, write gym:%[1]s", name)
		}
		return nil, bad.Input("%q is not a file, a built-in task or gym:ID%s", name, bad.Hint(name, task.Names()))
	}
	if ext := strings.ToLower(filepath.Ext(name)); slices.Contains([]string{".csv", ".tsv", ".xlsx", ".parquet", ".gz", ".safetensors"}, ext) {
		return nil, bad.Input("%s is not a problem file, which comes first among the arguments; wary init LOG drafts one", name)
	}
	return problem.Load(name, set...)
}

// Complete fills in a problem's defaults, with what a built-in task or a
// Gymnasium environment says of itself. It drives no plant.
func Complete(ctx context.Context, p *problem.Problem) (*problem.Problem, error) {
	if p.Plant.Gym == "" && p.Plant.Task == "" {
		return p.Complete()
	}
	conn, err := plant.Open(ctx, p)
	if err != nil {
		return nil, err
	}
	return conn.Problem(), conn.Close()
}
