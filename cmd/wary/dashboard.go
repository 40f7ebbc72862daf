package main

import (
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/wary/wary/internal/app/dashboard"
	"github.com/wary/wary/internal/app/server"
)

// pageFlags are those of the commands that can serve the live page.
type pageFlags struct{ dashboard, tokenFile string }

func (f *pageFlags) addPage(c *cobra.Command) {
	c.Flags().StringVar(&f.dashboard, "dashboard", "", "serve a read-only live page on `HOST:PORT`; any host but loopback needs a token")
	c.Flags().StringVar(&f.tokenFile, "token-file", "", "require the token in `FILE` (default: the one in WARY_TOKEN, if any)")
}

// openPage serves the live page, if that was asked for, and returns the logger
// that an agent must have for the page to show it.
func (f *pageFlags) openPage(problem, dir string, log *slog.Logger) (_ *slog.Logger, closePage func() error, err error) {
	if f.dashboard == "" {
		return log, func() error { return nil }, nil
	}
	token, err := server.Token(f.tokenFile)
	if err != nil {
		return nil, nil, err
	}
	d, err := dashboard.Start(dashboard.Options{Address: f.dashboard, Token: token, Title: filepath.Base(problem), Dir: dir, Logger: log})
	if err != nil {
		return nil, nil, err
	}
	log.Info("serving the live page", "page", d.URL)
	return d.Logger, d.Close, nil
}
