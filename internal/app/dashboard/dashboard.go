// Package dashboard serves the read-only live page, on a listener of its own.
// The agent only ever posts to a board, so no browser can hold up a decision.
package dashboard

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/wary/wary/internal/app/report"
	"github.com/wary/wary/internal/app/server"
	"github.com/wary/wary/internal/control/watch"
)

const (
	fresh    = 250 * time.Millisecond // for which all pages share one view
	patience = 10 * time.Second       // to send a request, and to take its reply
)

// A Dashboard shows the agent that logs to its Logger.
type Dashboard struct {
	Logger *slog.Logger
	URL    string

	token string
	page  []byte
	board watch.Board
	web   *http.Server
	stop  context.CancelFunc

	mu   sync.Mutex
	live report.Live
	view []byte
	made time.Time
}

// Options describe a dashboard.
type Options struct {
	Address string // HOST:PORT, which must be loopback unless there is a Token
	Token   string
	Title   string
	Dir     string // of the run, if it is kept
	Logger  *slog.Logger
}

// Start serves the page until Close.
func Start(o Options) (*Dashboard, error) {
	page, err := report.LivePage(o.Title)
	if err != nil {
		return nil, err
	}
	l, err := server.ListenAs("--dashboard", "watch the plant", o.Address, o.Token)
	if err != nil {
		return nil, err
	}
	d := &Dashboard{URL: "http://" + l.Addr().String() + "/", token: o.Token, page: page, live: report.Live{Dir: o.Dir}}
	d.Logger = d.board.Tap(o.Logger)
	d.serve(l, o.Logger)
	return d, nil
}

func (d *Dashboard) serve(l net.Listener, log *slog.Logger) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { send(w, "text/html; charset=utf-8", d.page) })
	routes.HandleFunc("GET /view", d.serveView)
	d.web = &http.Server{
		Handler: d.guard(routes), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		MaxHeaderBytes: 16 << 10, ReadTimeout: patience, WriteTimeout: patience,
	}
	var ctx context.Context
	ctx, d.stop = context.WithCancel(context.Background())
	go d.follow(ctx)
	go func() {
		if err := d.web.Serve(l); err != http.ErrServerClosed {
			log.Warn("the live page has stopped", "error", err)
		}
	}()
}

// Close stops serving. Open pages then say that they are stale.
func (d *Dashboard) Close() error {
	d.stop()
	return d.web.Close()
}

// follow empties the board, whether or not a page is open.
func (d *Dashboard) follow(ctx context.Context) {
	for tick := time.Tick(fresh); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		d.mu.Lock()
		d.catchUp()
		d.mu.Unlock()
	}
}

func (d *Dashboard) catchUp() {
	for _, post := range d.board.Take() {
		d.live.Add(post)
	}
}

func (d *Dashboard) serveView(w http.ResponseWriter, _ *http.Request) {
	view, err := d.currentView()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, "application/json", view)
}

func (d *Dashboard) currentView() ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now := time.Now(); now.Sub(d.made) > fresh {
		d.catchUp()
		view, err := d.live.View(now)
		if err != nil {
			return nil, err
		}
		d.view, d.made = view, now
	}
	return d.view, nil
}

func send(w http.ResponseWriter, kind string, body []byte) {
	w.Header().Set("Content-Type", kind)
	_, _ = w.Write(body) // a page that has gone needs no answer
}

// guard takes the token as a browser's password too.
func (d *Dashboard) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_, given, isPassword := r.BasicAuth()
		if !isPassword {
			given = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		}
		switch {
		case d.token == "" && !server.Direct(r.Host):
			http.Error(w, "open the page at localhost or an IP address; to use another name, give wary a token", http.StatusForbidden)
		case d.token != "" && !server.SameToken(given, d.token):
			w.Header().Set("WWW-Authenticate", `Basic realm="wary"`)
			http.Error(w, "give the token as the password, with any name", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
