package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/app/report"
	"github.com/wary/wary/internal/app/server"
	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/control/source"
)

func init() { commands = append(commands, serveCommand) }

type serveFlags struct {
	shared
	pageFlags
	mode, out, listen string
	resume            bool
}

func serveCommand() *cobra.Command {
	var f serveFlags
	c := &cobra.Command{
		Use:   "serve PROBLEM",
		Short: "Control a live plant over HTTP or a field bus",
		Long: `Control a live plant, and keep learning from it.

The plant posts its state to /v1/step once a period, and gets the action to apply.
/openapi.json describes the protocol. If the problem has a [bus], wary keeps the time
instead, and reads and writes the PLC's tags. Logs go to standard error, as JSON.`,
		Example: `  wary serve oven.toml --model oven.safetensors --out runs/oven --resume
  curl -d '{"seq": 0, "state": {"T": 21.2}}' http://127.0.0.1:8080/v1/step`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeProblem,
		RunE:              func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0]) },
	}
	f.add(c, "seed", "workers", "set", "model")
	c.Flags().StringVar(&f.out, "out", "", "keep the transitions, the model and a report in `DIR`")
	c.Flags().StringVar(&f.mode, "mode", "", "start in `MODE` advise or auto; a resumed run is never raised to auto (default: as it was, or else auto, but advise on a bus)")
	c.Flags().BoolVar(&f.resume, "resume", false, "continue the run in --out, if there is one")
	c.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8080", "listen on `HOST:PORT`; any host but loopback needs a token")
	f.addPage(c)
	return c
}

func (f *serveFlags) run(ctx context.Context, name string) error {
	p, err := source.Load(name, f.set)
	if err != nil {
		return err
	}
	said := &transcript{Handler: slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: slog.LevelDebug})}
	log, closePage, err := f.openPage(name, f.out, slog.New(said))
	if err != nil {
		return err
	}
	defer closePage()
	model, err := f.startModel(p, func(text string) { log.Warn(text) })
	if err != nil {
		return err
	}
	if p, err = server.Prepare(ctx, p); err != nil {
		return err
	}
	token, err := server.Token(f.tokenFile)
	if err != nil {
		return err
	}
	listener, err := server.Listen(f.listen, token) // first, so that a port in use leaves no folder
	if err != nil {
		return err
	}
	defer listener.Close()

	f.workers = spareThreads(f.workers)
	s, err := server.New(p, wary.Options{Seed: f.seed, Workers: f.workers, Model: model, Dir: f.out, Resume: f.resume, Mode: wary.Mode(f.mode), Logger: log}, token)
	if err != nil {
		return err
	}
	if err = errors.Join(s.Serve(ctx, listener), s.Close()); f.out == "" {
		return err
	}
	return errors.Join(err, said.keep(f.out, err), f.writeReport(log))
}

func (f *serveFlags) writeReport(log *slog.Logger) error {
	path := filepath.Join(f.out, rundir.ReportFile)
	page, err := report.Run(f.out)
	if err == nil {
		err = disk.Replace(path, page)
	}
	if err != nil {
		return fmt.Errorf("no report was written: %w", err)
	}
	log.Info("wrote the report", "path", path)
	return nil
}

// spareThreads returns the number of workers, and lets Go run more threads than that.
// With all of them busy on a refit, a save and the collector, Go would notice a timer
// or a reply only every 10 ms. The system wakes a spare thread at once.
func spareThreads(workers int) int {
	const spare = 2
	cores := runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(cores + spare)
	return cmp.Or(workers, cores)
}
