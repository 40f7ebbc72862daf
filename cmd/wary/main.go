// Command wary learns to control a system from a few trials or from its logs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/kernel"
)

// version is set by the release script.
var version string

// commands holds a constructor for each command; each file adds its own.
var commands []func() *cobra.Command

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait

	started := false // until then, any error is in the command line
	root := rootCommand()
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	switch c, err := root.ExecuteContextC(ctx); {
	case err == nil:
	case !started:
		fmt.Fprintf(os.Stderr, "wary: %v\nUsage: %s\nSee %s --help.\n", err, c.UseLine(), c.CommandPath())
		os.Exit(2)
	case errors.Is(err, context.Canceled):
		fmt.Fprintln(os.Stderr, "wary: interrupted")
		os.Exit(1)
	case bad.IsInput(err):
		fmt.Fprintln(os.Stderr, "wary:", err)
		os.Exit(2)
	default:
		fmt.Fprintln(os.Stderr, "wary:", err)
		os.Exit(1)
	}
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
