package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/export"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/rundir"
)

func init() { commands = append(commands, exportCommand) }

type exportFlags struct {
	shared
	out string
}

func exportCommand() *cobra.Command {
	var f exportFlags
	c := &cobra.Command{
		Use:   "export MODEL --out FILE.onnx",
		Short: "Write a model for other programs, as ONNX",
		Long: `Write one step of a model as ONNX, in your units.

MODEL is a model's file, or a run's folder. If the run learned a policy, that
goes to FILE.policy.onnx.`,
		Example: "  wary export oven.safetensors --out oven.onnx\n  wary export runs/hopper --out hopper.onnx",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return f.run(args[0]) },
	}
	f.add(c, "set")
	c.Flags().StringVar(&f.out, "out", "", "write the model to `FILE.onnx`")
	return c
}

func (f *exportFlags) run(path string) error {
	if !strings.EqualFold(filepath.Ext(f.out), ".onnx") {
		return bad.Input("name a file that ends in .onnx, as in --out model.onnx")
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, rundir.ModelFile)
	}
	m, p, err := f.loadForLogs(path)
	if err != nil {
		return err
	}
	value := ""
	if filepath.Base(path) == rundir.ModelFile {
		value = filepath.Join(filepath.Dir(path), rundir.ValueFile)
	}
	wrote, err := export.Write(f.out, m, p, value, console.warn)
	for _, line := range wrote {
		fmt.Fprintln(stdout, line)
	}
	return err
}
