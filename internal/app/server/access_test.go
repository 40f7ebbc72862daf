package server

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wary/wary/internal/base/bad"
)

const observation = `{"state": {"level": 1}}`

func TestAWebPageCannotDrive(t *testing.T) {
	f := new(fixture).start(t)
	for _, headers := range [][]string{
		{"Origin", "https://page.example"},
		{"Origin", "null"},
		{"Origin", "http://localhost:3000", "Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Host", "rebound.example:8080"},
		{"Host", "127.0.0.1.rebound.example"},
	} {
		f.call(403, "POST", "/v1/step", observation, headers...)
		f.call(403, "GET", "/healthz", "", headers...)
	}
	f.holds()
}

func TestProgramsCanDrive(t *testing.T) {
	f := new(fixture).start(t)
	for _, headers := range [][]string{
		nil,
		{"Content-Type", "application/x-www-form-urlencoded"}, // curl -d
		{"Sec-Fetch-Mode", "cors"},                            // Node's fetch
		{"Host", "localhost:8080"},
		{"Host", "[::1]:8080"},
	} {
		f.call(200, "POST", "/v1/step", observation, headers...)
	}
	f.call(200, "GET", "/openapi.json", "", "Sec-Fetch-Site", "none") // typed into a browser
	contains(t, f.call(405, "GET", "/v1/step", ""), "POST")
	contains(t, f.call(404, "POST", "/step", observation), "/v1/step")
}

func TestBearerToken(t *testing.T) {
	f := (&fixture{token: "s3cret"}).start(t)
	for _, header := range []string{"", "s3cret", "Bearer", "Bearer s3cre", "Bearer s3crets", "Basic s3cret"} {
		f.call(401, "POST", "/v1/step", observation, "Authorization", header)
	}
	f.call(401, "GET", "/metrics", "")
	if probe := f.call(200, "GET", "/healthz", ""); probe != `{"status":"ok"}`+"\n" {
		t.Errorf("a probe without the token got %s", probe)
	}
	f.call(200, "POST", "/v1/step", observation, "Authorization", "bearer s3cret", "Host", "controller.example")
	f.call(403, "POST", "/v1/step", observation, "Authorization", "Bearer s3cret", "Origin", "https://page.example")
	f.holds()
}

func TestTokenFile(t *testing.T) {
	t.Setenv("WARY_TOKEN", "overridden")
	path := filepath.Join(t.TempDir(), "token")
	for text, want := range map[string]string{"abc": "abc", "\uFEFFabc\r\n": "abc", "\n": "", "a\nb\n": "", "\xff\xfea\x00": ""} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
		if token, err := Token(path); token != want || bad.IsInput(err) != (want == "") {
			t.Errorf("%q gave %q, %v", text, token, err)
		}
	}
}

func TestTimeLimits(t *testing.T) {
	t.Parallel()
	const patience = 500 * time.Millisecond
	f := (&fixture{patience: patience}).start(t)
	send := func(text string) net.Conn {
		conn, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		fmt.Fprint(conn, "POST /v1/step HTTP/1.0\r\n"+text)
		return conn
	}
	reply := func(conn net.Conn) string {
		text, _ := io.ReadAll(conn) // until the server hangs up
		return string(text)
	}
	f.server.mu.Lock() // the server's own delay is not held against a client
	headless, short := send(""), send("Content-Length: 99\r\n\r\n"+observation)
	whole := send(fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(observation), observation))
	contains(t, reply(short), " 408 ", "Content-Length")
	if text := reply(headless); strings.Contains(text, " 200 ") {
		t.Errorf("half a header got %s", text)
	}
	time.Sleep(patience / 5)
	f.server.mu.Unlock()
	contains(t, reply(whole), " 200 ", `"pump":100`)
}
