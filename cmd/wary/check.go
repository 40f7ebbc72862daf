package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/bus"
	"github.com/wary/wary/internal/app/server"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/control/source"
)

func init() { commands = append(commands, checkCommand) }

type checkFlags struct {
	shared
	wait time.Duration
}

func checkCommand() *cobra.Command {
	var f checkFlags
	c := &cobra.Command{
		Use:   "check PROBLEM",
		Short: "Read every tag on the problem's bus once",
		Long: `Connect to the problem's [bus], read every tag once, and print it. Nothing is written.

It fails if a tag is unknown or has no good value, or if an action does not fit its tag.`,
		Example:           "  wary check oven.toml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeProblem,
		RunE:              func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0]) },
	}
	f.add(c, "set", "json")
	c.Flags().DurationVar(&f.wait, "wait", 5*time.Second, "wait this `LONG` for MQTT messages, and for bus.counter to move")
	return c
}

func (f *checkFlags) run(ctx context.Context, name string) error {
	p, err := source.Load(name, f.set)
	if err == nil {
		p, err = server.Prepare(ctx, p)
	}
	if err != nil {
		return err
	}
	b, err := bus.New(p)
	if err != nil {
		return err
	}
	findings, err := b.Check(ctx, f.wait)
	if findings == nil {
		return err
	}
	var failed []string
	for _, finding := range findings {
		if finding.Failure {
			failed = append(failed, fmt.Sprintf("%s (%s)", finding.Key, finding.Tag))
		}
	}
	if failed != nil {
		err = bad.Input("cannot read %s", strings.Join(failed, ", "))
	}
	if f.json {
		return cmp.Or(printJSON(map[string]any{"tags": findings}), err)
	}
	return cmp.Or(printFindings(findings), err)
}

func printFindings(findings []bus.Finding) error {
	w := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "Key\tTag\tRaw\tValue")
	for _, f := range findings {
		raw, value := "-", f.Note
		if f.Value != nil {
			raw, value = fmt.Sprintf("%.10g", *f.Raw), strings.TrimSpace(fmt.Sprintf("%.7g %s", *f.Value, f.Unit))
			if f.Note != "" {
				value += " (" + f.Note + ")"
			}
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", f.Key, f.Tag, raw, value)
	}
	return w.Flush()
}
