package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/export"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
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

MODEL is a model's file, or a run's folder.`,
		Example: "  wary export oven.safetensors --out oven.onnx",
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
	if err := checkModelPath(f.out, []string{path}); err != nil {
		return err
	}
	m, p, err := f.loadForLogs(path)
	if err != nil {
		return err
	}
	if err := export.Check(p); err != nil {
		return err
	}
	file, err := export.Model(m)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := disk.Replace(f.out, file); err != nil {
		return err
	}
	if coarse := m.Coarse(); coarse != nil {
		console.warn("float32 is coarse for " + strings.Join(coarse, ", ") + ", so far from 0; keep the states in float64, and add the output change to them")
	}
	if finding := m.Effects().Finding(p); finding != "" {
		console.warn(finding)
	}
	names := slices.Concat(p.StateNames(), p.ActionNames(), p.DisturbanceNames())
	_, err = fmt.Printf("Wrote %s. Its input, rows, is [batch, %d, %d]: %s of %s, oldest first.\n",
		f.out, m.History(), len(names), counted(m.History(), "row"), strings.Join(names, ", "))
	return err
}
