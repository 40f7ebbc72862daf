// Package slurm hands a sweep to a Slurm cluster: a job array of shards, and a
// job that gathers their results. The script is the same for every sweep, so
// nothing that a user typed is ever read by a shell.
package slurm

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
)

//go:embed job.sh
var script []byte

// Options shape a submission.
type Options struct {
	Sbatch []string // for both jobs, one option each, as in --time=30
	Tasks  int      // the most in the array; by default, all that the cluster allows
}

// A Submission names the jobs. Array is empty if no run was left to do.
type Submission struct {
	Array  string `json:"array_job"`
	Gather string `json:"gather_job"`
	Tasks  int    `json:"tasks"`
	Logs   string `json:"logs"`

	Cluster string `json:"cluster,omitempty"` // of both jobs, where sbatch names one
}

// Check finds what would stop Submit without asking the cluster.
func (o Options) Check(dir string) error {
	for _, option := range o.Sbatch {
		name, _, _ := strings.Cut(option, "=")
		switch {
		case !strings.HasPrefix(option, "-") || option == "-" || option == "--":
			return bad.Input("--sbatch %s: give one whole option at a time, as in --sbatch=--time=30", option)
		case name == "--array" || strings.HasPrefix(name, "-a"):
			return bad.Input("--sbatch %s: the sweep lays out the array; --tasks N limits its size", option)
		case slices.Contains([]string{"--wrap", "--test-only", "--quiet", "-Q"}, name):
			return bad.Input("--sbatch %s: the sweep needs to submit its own script and learn the job's number; leave this out", option)
		}
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("--slurm needs sbatch on the PATH; run this on the cluster's login node, or use --shard with another scheduler")
	}
	dir, err := filepath.Abs(dir)
	if strings.Contains(dir, `\`) {
		return bad.Input("Slurm cannot write a job's log under %s, whose path has a backslash; choose another folder", dir)
	}
	return err
}

// Submit queues what is left of the sweep in dir, and returns without waiting.
func Submit(ctx context.Context, dir string, o Options) (s Submission, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return s, err
	}
	self, err := os.Executable()
	if err != nil {
		return s, err
	}
	config, err := call(ctx, "scontrol", "show", "config")
	if err != nil {
		return s, err
	}
	limit, err := arrayLimit(config)
	if err != nil {
		return s, err
	}
	tasks, shards, err := sweep.Pending(dir, min(limit, cmp.Or(o.Tasks, limit)))
	if err != nil || len(tasks) == 0 {
		return s, err
	}
	s.Tasks, s.Logs = len(tasks), filepath.Join(dir, "slurm")
	path := filepath.Join(s.Logs, "job.sh")
	if err := os.MkdirAll(s.Logs, 0o755); err != nil {
		return s, err
	}
	if err := disk.Replace(path, script); err != nil {
		return s, err
	}

	// The last of two options wins, so the user's come between the defaults and
	// what the sweep depends on.
	submit := func(name, log, option string, args ...string) (string, error) {
		needed := []string{"--parsable", option}
		if s.Cluster != "" { // A job's number means nothing on another cluster.
			needed = append(needed, "--clusters="+s.Cluster)
		}
		output := filepath.Join(strings.ReplaceAll(s.Logs, "%", "%%"), log)
		reply, err := call(ctx, "sbatch", slices.Concat(
			[]string{"--job-name=" + name, "--output=" + output, "--open-mode=append", "--requeue"},
			o.Sbatch, needed, []string{path, self, dir, python()}, args)...)
		if id := jobID.FindStringSubmatch(reply); id != nil {
			s.Cluster = id[2]
			return id[1], nil // with --wait, an error may only mean that a run failed
		}
		return "", cmp.Or(err, fmt.Errorf("sbatch gave no job number, but %q", reply))
	}
	if s.Array, err = submit("wary-sweep", "shard-%A_%a.log", "--array="+ranges(tasks), strconv.Itoa(shards)); err != nil {
		return s, err
	}
	if s.Gather, err = submit("wary-gather", "gather-%j.log", "--dependency=afterany:"+s.Array); err != nil {
		return s, fmt.Errorf("array %s is queued, but not the job that gathers it, so use --gather when it ends: %w", s.Array, err)
	}
	return s, nil
}

// python returns WARY_PYTHON in a form that needs neither the PATH nor the current
// folder. One that is not found here stays as it is, since a node may have it.
func python() string {
	name := os.Getenv("WARY_PYTHON")
	if path, err := exec.LookPath(name); err == nil {
		if path, err = filepath.Abs(path); err == nil {
			return path
		}
	}
	return name
}

var (
	jobID = regexp.MustCompile(`(?m)^(\d+)(?:;(.*))?$`) // with a cluster's name, if there are several

	// The first bounds an array's indexes and the second, if set, their number.
	arrayLimits = regexp.MustCompile(`(?i)\b(?:MaxArraySize|max_array_tasks) *= *(\d+)`)
)

func arrayLimit(config string) (int, error) {
	var limits []int
	for _, match := range arrayLimits.FindAllStringSubmatch(config, -1) {
		n, err := strconv.Atoi(match[1])
		if err != nil {
			return 0, err
		}
		limits = append(limits, n)
	}
	if len(limits) == 0 || slices.Min(limits) == 0 {
		return 0, errors.New("scontrol show config says that this cluster allows no job arrays; submit jobs of your own with --shard I/N")
	}
	return slices.Min(limits), nil
}

// ranges writes sorted indexes as in 0-3,7.
func ranges(indexes []int) string {
	var parts []string
	for len(indexes) > 0 {
		n := 1
		for n < len(indexes) && indexes[n] == indexes[0]+n {
			n++
		}
		part := strconv.Itoa(indexes[0])
		if n > 1 {
			part += "-" + strconv.Itoa(indexes[n-1])
		}
		parts, indexes = append(parts, part), indexes[n:]
	}
	return strings.Join(parts, ",")
}

func call(ctx context.Context, program string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s failed (%w): %s", program, exit, bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}
