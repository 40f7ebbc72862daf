package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/report"
	"github.com/wary/wary/internal/app/sweep"
	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/base/disk"
	"github.com/wary/wary/internal/base/pool"
	"github.com/wary/wary/internal/control/assess"
	"github.com/wary/wary/internal/control/rundir"
	"github.com/wary/wary/internal/input/logs"
)

func init() { commands = append(commands, reportCommand) }

type reportFlags struct {
	shared
	rows span
	out  string
}

func reportCommand() *cobra.Command {
	var f reportFlags
	c := &cobra.Command{
		Use:   "report DIR_OR_MODEL [LOG...]",
		Short: "Write one HTML page on a run, a sweep or a model",
		Example: `  wary report runs/heater
  wary report oven.safetensors tuesday.csv --out tuesday.html`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error { return f.run(c.Context(), args[0], args[1:]) },
	}
	f.add(c, "workers", "json", "set", "column")
	c.Flags().Var(&f.rows, "rows", "judge a model on data rows A up to B of each log, counted from 0")
	c.Flags().StringVar(&f.out, "out", "", "write the page to `FILE` (default: report.html in DIR, or MODEL with the ending .html)")
	return c
}

func (f *reportFlags) run(ctx context.Context, subject string, paths []string) error {
	info, err := os.Stat(subject)
	switch {
	case err != nil:
		return bad.Input("want the folder of a run or a sweep, or a model: %w", err)
	case info.IsDir() && len(paths) > 0:
		return bad.Input("%s is a folder, and logs go with a model; try %s", subject, filepath.Join(subject, rundir.ModelFile))
	case len(paths) == 0 && (f.rows != span{} || f.columns != nil || f.set != nil):
		return bad.Input("--rows, --column and --set say how to read logs; name a model and a log, or leave them out")
	case f.out == "" && info.IsDir():
		f.out = filepath.Join(subject, rundir.ReportFile)
	case f.out == "":
		f.out = strings.TrimSuffix(subject, ".safetensors") + ".html"
	}
	if err := checkPagePath(f.out); err != nil {
		return err
	}

	var page []byte
	switch {
	case !info.IsDir():
		page, err = f.modelPage(ctx, subject, paths)
	case sweep.IsSweep(subject):
		page, err = report.Sweep(subject)
	default:
		page, err = report.Run(subject)
	}
	if err != nil {
		return err
	}
	if err := disk.Replace(f.out, page); err != nil {
		return err
	}
	if f.json {
		return printJSON(map[string]string{"report": f.out})
	}
	_, err = fmt.Println(f.out)
	return err
}

// checkPagePath keeps a slip of the hand from replacing a log or a model.
func checkPagePath(path string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return bad.Input("--out %s: there is no folder %s", path, filepath.Dir(path))
	}
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm")) {
		return bad.Input("--out %s exists and is not an HTML file; choose another name", path)
	}
	return nil
}

func (f *reportFlags) modelPage(ctx context.Context, path string, paths []string) ([]byte, error) {
	m, p, err := f.loadForLogs(path)
	if err != nil {
		return nil, err
	}
	workers := pool.New(f.workers)
	if len(paths) == 0 {
		console.warn("with no log, the model is judged on its own training rows, which flatters it")
		return report.Model(path, m, nil, nil, workers)
	}
	columns, err := f.columnMap()
	if err != nil {
		return nil, err
	}
	scores, log, err := assess.Logs(ctx, m, p, paths, logs.Options{From: f.rows.from, To: f.rows.to, Columns: columns}, workers)
	if err != nil {
		return nil, err
	}
	describe(log.Summary(), log.Warnings)
	return report.Model(path, m, log, scores, workers)
}

// writeRunReport writes the page of a run into its folder, and says where.
func writeRunReport(dir string) error {
	path := filepath.Join(dir, rundir.ReportFile)
	page, err := report.Run(dir)
	if err == nil {
		err = disk.Replace(path, page)
	}
	if err != nil {
		return fmt.Errorf("no report was written: %w", err)
	}
	console.note("The report is %s", path)
	return nil
}
