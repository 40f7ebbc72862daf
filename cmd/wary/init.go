package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/internal/input/logs"
	"github.com/wary/wary/problem"
)

func init() { commands = append(commands, initCommand) }

func initCommand() *cobra.Command {
	var f shared
	var known logs.Roles
	c := &cobra.Command{
		Use:   "init PROBLEM_OR_LOG [LOG...]",
		Short: "Print a commented problem file to start from",
		Example: `  wary init oven.csv > oven.toml
  wary init oven.csv --set log.time_unit=ms > oven.toml
  wary init historian.csv --state TI101,TI102 --action FC7 > plant.toml
  wary init heater > mine.toml`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeProblem,
		RunE: func(c *cobra.Command, args []string) error {
			var text []byte
			var err error
			if isLog(args[0]) {
				text, err = draftFromLog(args, f.set, known)
			} else if len(args) > 1 || slices.Concat(known.States, known.Actions, known.Disturbances, known.Setpoints) != nil {
				err = bad.Input("%s is a problem, not a log, so init takes no further file and no roles", args[0])
			} else {
				text, err = copyProblem(args[0], f.set)
			}
			if err == nil && strings.HasPrefix(args[0], "gym:") {
				text, err = listVariables(c.Context(), args[0], f.set, text)
			}
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			return err
		},
	}
	f.add(c, "set")
	c.Flags().StringSliceVar(&known.States, "state", nil, "take these `COLUMNS` or tags for states; with --action, leave out all that are not named")
	c.Flags().StringSliceVar(&known.Actions, "action", nil, "take these `COLUMNS` for actions")
	c.Flags().StringSliceVar(&known.Disturbances, "disturbance", nil, "take these `COLUMNS` for disturbances")
	c.Flags().StringSliceVar(&known.Setpoints, "setpoint", nil, "take these `COLUMNS` for setpoints")
	return c
}

func isLog(name string) bool {
	if _, builtIn := source.Text(name); builtIn || strings.EqualFold(filepath.Ext(name), ".toml") {
		return false
	}
	info, err := os.Stat(name)
	if err != nil {
		return filepath.Ext(name) != "" // a bare word is more likely a misspelt task
	}
	if info.Mode().IsRegular() { // a pipe can be read only once
		_, err = problem.Load(name)
		return err != nil
	}
	return true
}

// copyProblem returns a problem's own text or, with settings that would make
// its comments untrue, one without them.
func copyProblem(name string, set []string) ([]byte, error) {
	p, err := source.Load(name, set)
	if err != nil {
		return nil, err
	}
	if len(set) > 0 {
		return append([]byte("# A problem file for wary, with --set applied. Without --set, init keeps the comments.\n"), p.TOML()...), nil
	}
	if text, ok := source.Text(name); ok {
		return text, nil
	}
	return os.ReadFile(name)
}

// listVariables adds an environment's variables to its problem file.
func listVariables(ctx context.Context, name string, set []string, text []byte) ([]byte, error) {
	p, err := source.Load(name, set)
	if err == nil && len(p.States)+len(p.Actions) > 0 {
		return text, nil
	}
	if err == nil {
		p, err = source.Complete(ctx, p)
	}
	if bad.IsInput(err) {
		return nil, err
	} else if err != nil {
		console.warn("the variables are not listed: " + err.Error())
		return text, nil
	}
	for i := range p.States {
		p.States[i].Column = "" // or it would outlast a renaming
	}
	for i := range p.Actions {
		p.Actions[i].Column = ""
	}
	_, variables, _ := bytes.Cut((&problem.Problem{States: p.States, Actions: p.Actions}).TOML(), []byte("\n"))
	return slices.Concat(text, []byte("\n# The environment's variables, in its order. Rename them as you like.\n"), variables), nil
}

func draftFromLog(paths, set []string, known logs.Roles) ([]byte, error) {
	if i := slices.IndexFunc(set, func(s string) bool { return !strings.HasPrefix(strings.TrimSpace(s), "log.") }); i >= 0 {
		return nil, bad.Input("--set %s: with a log, init takes only log.* settings; change the others in the file that it prints", set[i])
	}
	const least = `state = [{name = "x"}]` + "\n" + `action = [{name = "u"}]`
	p, err := problem.Parse(paths[0], []byte(least), set...)
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		return nil, err
	}
	text, err := logs.Draft(paths, p.Log, known)
	return []byte(text), err
}
