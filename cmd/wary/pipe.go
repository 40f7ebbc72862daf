package main

import (
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/pipe"
	"github.com/wary/wary/internal/base/bad"
)

func init() { commands = append(commands, pipeCommand) }

// keywordFor is flagFor for Python's arguments.
var keywordFor = map[string]string{
	"Options.From = %d":             "start=%d",
	"Options.From and To":           "start and stop",
	"Options.From = %d and To = %d": "start=%d, stop=%d",
	"Options.Columns":               "the columns",
	"Options.Columns[%q]":           "name a column %q",
	"Options.Dir":                   "out=",
	"Options.Model":                 "model=",
	"Options.Resume":                "resume=True",
	"Options.Horizons":              "horizons",
}

func pipeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "pipe",
		Short:   "Serve the Python package that started this process",
		Example: "  wary pipe > replies",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			bad.Spellings = keywordFor
			surviveClosedPipes()
			go stopWhenOrphaned(os.Getppid())
			// A read that blocks its thread would keep a core from the planner.
			if err := syscall.SetNonblock(syscall.Stdin, true); err != nil {
				return err
			}
			return pipe.Serve(c.Context(), os.NewFile(uintptr(syscall.Stdin), "stdin"), stdout)
		},
	}
}

// stopWhenOrphaned covers a parent whose forks hold the pipe open after its death.
// Windows has no forks, and there the end of the input is enough.
func stopWhenOrphaned(parent int) {
	for os.Getppid() == parent {
		time.Sleep(200 * time.Millisecond)
	}
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Signal(os.Interrupt) // which main catches
	}
}
