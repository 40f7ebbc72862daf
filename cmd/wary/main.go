// Command wary learns to control a system from a few trials or from its logs.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/automaxprocs/maxprocs"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/kernel"
)

// version is set by the release script.
var version string

// commands holds a constructor for each command; each file adds its own.
var commands []func() *cobra.Command

// controllers are the commands that may control a plant.
var controllers = []string{"run", "serve", "sweep"}

func main() {
	// Go runs two threads under a CPU quota of one core, and the workers' spinning
	// would spend it. Where the quota cannot be read, Go's choice stands.
	_, _ = maxprocs.Set()

	bad.Spellings = flagFor
	stopping := catchSignals()
	started := false // until then, any error is in the command line
	root := rootCommand()
	root.PersistentPreRun = func(c *cobra.Command, _ []string) {
		started = true
		if slices.Contains(controllers, c.Name()) {
			surviveClosedPipes()
		}
	}
	c, err := root.ExecuteContextC(stopping)
	err = cmp.Or(err, stdout.flush(stopping))

	status := 0
	switch {
	case err == nil:
	case !started:
		status = 2
		console.note("wary: %v\nUsage: %s\nSee %s --help.", err, c.UseLine(), c.CommandPath())
	case errors.Is(err, context.Canceled): // with whatever else went wrong in stopping
		status = 1
		console.note("wary: %s", strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
	case bad.IsInput(err):
		status = 2
		console.note("wary: %v", err)
	default:
		status = 1
		console.note("wary: %v", err)
	}
	_ = stderr.flush(stopping) // there is nowhere left to report it
	os.Exit(status)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "wary",
		Short: "Learn to control a system from a few trials or from its logs",
		Long: `wary learns to control a system from a few trials or from its logs.

PROBLEM is a built-in task (pendulum, cartpole, swingup, heater), a TOML file, or gym:ID.`,
		Example:       "  wary run pendulum\n  wary init oven.csv > oven.toml",
		Version:       fmt.Sprintf("%s (kernel %s)", buildVersion(), kernelName()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, c := range root.Commands() {
		switch {
		case c.Name() == "help":
			c.Example = "  wary help run"
		case c.Name() == "completion":
			addCompletionExamples(c)
		case c.Flags().Lookup("set") != nil:
			cobra.CheckErr(c.RegisterFlagCompletionFunc("set", completeSetting))
		}
	}
	return root
}

// buildVersion is the release script's or else, as after go install, the module's.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func kernelName() string {
	if kernel.HasBF16() {
		return kernel.Name() + ", with bf16"
	}
	return kernel.Name()
}
