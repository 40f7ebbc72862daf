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
	c := &cobra.Command{
		Use:   "init PROBLEM_OR_LOG",
		Short: "Print a commented problem file to start from",
		Example: `  wary init oven.csv > oven.toml
  wary init oven.csv --set log.time_unit=ms > oven.toml
  wary init heater > mine.toml`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeProblem,
		RunE: func(c *cobra.Command, args []string) error {
			draft := copyProblem
			if isLog(args[0]) {
				draft = draftFromLog
			}
			text, err := draft(args[0], f.set)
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

func draftFromLog(path string, set []string) ([]byte, error) {
	if i := slices.IndexFunc(set, func(s string) bool { return !strings.HasPrefix(strings.TrimSpace(s), "log.") }); i >= 0 {
		return nil, bad.Input("--set %s: with a log, init takes only log.* settings; change the others in the file that it prints", set[i])
	}
	const least = `state = [{name = "x"}]` + "\n" + `action = [{name = "u"}]`
	p, err := problem.Parse(path, []byte(least), set...)
	if err == nil {
		p, err = p.Complete()
	}
	if err != nil {
		return nil, err
	}
	text, err := logs.Draft(path, p.Log)
	return []byte(text), err
}
