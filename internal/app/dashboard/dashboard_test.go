package dashboard

import (
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/wary/wary"
	"github.com/wary/wary/internal/control/source"
	"github.com/wary/wary/plant"
)

func start(t *testing.T, token string) *Dashboard {
	d, err := Start(Options{Address: "127.0.0.1:0", Token: token, Title: "<rig>", Logger: slog.New(slog.NewTextHandler(io.Discard, nil))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.Close() })
	return d
}

func ask(t *testing.T, method, url string, change func(*http.Request)) (status int, body string) {
	r, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	change(r)
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

func plain(*http.Request) {}

func TestAccess(t *testing.T) {
	const token = "a-token-that-is-long-enough"
	open, guarded := start(t, "").URL, start(t, token).URL
	for name, c := range map[string]struct {
		method, url string
		change      func(*http.Request)
		status      int
	}{
		"the page":         {"GET", open, plain, http.StatusOK},
		"a write":          {"POST", open + "view", plain, http.StatusMethodNotAllowed},
		"a control route":  {"POST", open + "v1/step", plain, http.StatusNotFound},
		"another name":     {"GET", open + "view", func(r *http.Request) { r.Host = "rebound.example" }, http.StatusForbidden},
		"no token":         {"GET", guarded + "view", plain, http.StatusUnauthorized},
		"a wrong password": {"GET", guarded, func(r *http.Request) { r.SetBasicAuth(token, "guess") }, http.StatusUnauthorized},
		"the password":     {"GET", guarded, func(r *http.Request) { r.SetBasicAuth("anyone", token) }, http.StatusOK},
		"the bearer token": {"GET", guarded + "view", func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }, http.StatusOK},
	} {
		if status, body := ask(t, c.method, c.url, c.change); status != c.status || strings.Contains(body, "<rig>") {
			t.Errorf("%s: status %d, want %d and no markup from the title", name, status, c.status)
		}
	}
	if _, err := Start(Options{Address: "0.0.0.0:0"}); err == nil || !strings.Contains(err.Error(), "token") {
		t.Errorf("every address, with no token: %v", err)
	}
}

func TestViewFollowsAnAgentThatKeepsNoFolder(t *testing.T) {
	d := start(t, "")
	p, err := source.Load("heater", []string{"state.T.limit=[0, 45]"})
	if err != nil {
		t.Fatal(err)
	}
	a, err := wary.New(p, wary.Options{Logger: d.Logger})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	for _, v := range []float64{44.25, 46.5, 47.75} {
		if _, err := a.Step(t.Context(), plant.Observation{State: []float64{v}}); err != nil {
			t.Fatal(err)
		}
	}
	a.NoteBus("disconnected", "the PLC is away")
	a.NoteBus("ok", "the PLC is back")
	_, view := ask(t, "GET", d.URL+"view", plain)
	for _, want := range []string{"T has been past its limit for 2 steps", "peaked: T = 47.75", "44.25", "the PLC is away"} {
		if !strings.Contains(view, want) {
			t.Errorf("the view lacks %q:\n%s", want, view)
		}
	}
}
