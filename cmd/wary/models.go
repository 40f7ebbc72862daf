package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/server"
	"github.com/wary/wary/internal/base/bad"
)

func init() { commands = append(commands, modelsCommand, learningCommand, excludeCommand) }

func modelsCommand() *cobra.Command {
	var r remote
	c := r.command(&cobra.Command{
		Use:     "models",
		Short:   "List a running server's models with their scores, or change the one in use",
		Example: "  wary models --url 127.0.0.1:8080\n  wary models use 7",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			return ask(c, &r, http.MethodGet, "/v1/models", nil, showModels)
		},
	})
	c.AddCommand(&cobra.Command{
		Use:     "use NUMBER",
		Short:   "Go back to a kept model, or approve a refit",
		Example: "  wary models use 7",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			return ask(c, &r, http.MethodPost, "/v1/models/"+url.PathEscape(args[0])+"/use", nil, showLearning)
		},
	}, &cobra.Command{
		Use:     "load MODEL",
		Short:   "Send the server a model that was fitted elsewhere, and plan on it",
		Example: "  wary models load oven.safetensors",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			data, err := os.ReadFile(args[0])
			if err != nil {
				return bad.Input("cannot read the model: %w", err)
			}
			return ask(c, &r, http.MethodPost, "/v1/models", data, showLearning)
		},
	})
	return c
}

func showModels(m server.Models) error {
	out := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	if len(m.Models) > 0 {
		fmt.Fprintln(out, "model\t\tfrom\ttime\tstep\trows\tforecast RMSE (if unchanged)")
	}
	for _, k := range m.Models {
		var status string
		var scores []string
		switch {
		case k.Finding != "":
			status = "unidentified"
		case k.InUse:
			status = "in use"
		case k.Proposed:
			status = "proposed"
		}
		for _, s := range k.Scores {
			scores = append(scores, fmt.Sprintf("%s %.3g (%.3g)", s.State, s.RMSE, s.Unchanged))
		}
		fmt.Fprintf(out, "%d\t%s\t%s\t%s\t%d\t%d\t%s\n", k.Number, status, k.Origin, k.Time.Local().Format(time.DateTime), k.Step, k.Rows, strings.Join(scores, ", "))
	}
	if len(m.Forecasts) > 0 {
		fmt.Fprintln(out, "\nstate\tsteps ahead\tforecasts\tRMSE\tif unchanged\tbias")
	}
	for _, s := range m.Forecasts {
		fmt.Fprintf(out, "%s\t%d\t%d\t%.3g\t%.3g\t%+.2g\n", s.State, s.Ahead, s.Count, s.RMSE, s.Unchanged, s.Bias)
	}
	if len(m.Models) > 0 {
		fmt.Fprintln(out)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return showLearning(m)
}

func showLearning(m server.Models) error {
	inUse, proposal := "No model is in use.", ""
	for _, k := range m.Models {
		if k.InUse && k.Finding == "" {
			inUse = fmt.Sprintf("Model %d is in use.", k.Number)
		} else if k.InUse {
			inUse = fmt.Sprintf("No model is in use, because %s.", k.Finding)
		} else if k.Proposed {
			proposal = fmt.Sprintf(" To approve the latest: wary models use %d", k.Number)
		}
	}
	fmt.Fprintln(stdout, inUse, map[wary.Learning]string{
		wary.LearnOn: "Learning is on, so a refit may take over.", wary.LearnApprove: "Refits need approval.", wary.LearnFrozen: "Learning is frozen.",
	}[m.Learning]+proposal)
	return nil
}

func learningCommand() *cobra.Command {
	var r remote
	return r.command(&cobra.Command{
		Use:       "learning [on|approve|frozen]",
		Short:     "Have a running server use its refits, hold them for approval, or make none",
		Example:   "  wary learning frozen",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{"on", "approve", "frozen"},
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 0 {
				return ask(c, &r, http.MethodGet, "/v1/models", nil, showLearning)
			}
			return ask(c, &r, http.MethodPut, "/v1/learning", map[string]string{"learning": args[0]}, showLearning)
		},
	})
}

func excludeCommand() *cobra.Command {
	var r remote
	return r.command(&cobra.Command{
		Use:   "exclude {rows|seq|time} FIRST LAST",
		Short: "Keep a stretch of a running server's record out of training",
		Long: `Keep a stretch of a running server's record out of training, both ends included.

Rows count those of transitions.csv from 1. A time is in seconds on the plant's clock or,
if that is Unix time, as it is on a bus, a local date and time or one of RFC 3339.`,
		Example:   "  wary exclude seq 1200 1450\n  wary exclude time 2026-03-14T09:00 2026-03-14T11:30",
		Args:      cobra.ExactArgs(3),
		ValidArgs: []string{"rows", "seq", "time"},
		RunE: func(c *cobra.Command, args []string) error {
			var ends []any
			for _, arg := range args[1:] {
				end, err := stretchEnd(args[0], arg)
				if err != nil {
					return err
				}
				ends = append(ends, end)
			}
			return ask(c, &r, http.MethodPost, "/v1/exclusions", map[string]any{args[0]: ends}, func(e server.Excluded) error {
				fmt.Fprintf(stdout, "Rows %v are kept out of training, which loses %s.\n", strings.ReplaceAll(strings.Trim(fmt.Sprint(e.Rows), "[]"), " ", " to "), counted(e.Transitions, "transition"))
				return nil
			})
		},
	})
}

func stretchEnd(by, text string) (any, error) {
	switch by {
	case "rows", "seq":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		return nil, bad.Input("%q is not a whole number", text)
	case "time":
		if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds-seconds == 0 {
			return seconds, nil
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
			if at, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), time.Local); err == nil {
				return float64(at.UnixMilli()) / 1000, nil
			}
		}
		return nil, bad.Input("%q is neither a number of seconds nor a time such as 2026-03-14T09:00", text)
	}
	return nil, bad.Input("%q is not rows, seq or time", by)
}
