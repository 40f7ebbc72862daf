//go:build unix

package bus

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/app/bus/rig"
)

// These tests run each driver against a server that others wrote.

// reading returns a bus with a state for each tag, and an action.
func reading(t *testing.T, settings, action string, tags ...string) *Bus {
	t.Helper()
	text := fmt.Sprintf("step = 30\n[bus]\ntimeout = 5\n%s\n[[action]]\nname = 'u'\nrange = [-100, 100]\ntag = %q\n", settings, action)
	for i, tag := range tags {
		text += fmt.Sprintf("[[state]]\nname = 'x%d'\ntag = %q\n", i, tag)
	}
	return must(New(parse(t, text)))(t)
}

func at(s rig.Server) string { return fmt.Sprintf("url = %q\n", s.URL()) }

// expect compares each finding with a number, or with the text of a failure.
func expect(t *testing.T, findings []Finding, want map[string]any) {
	t.Helper()
	for tag, want := range want {
		f := findings[slices.IndexFunc(findings, func(f Finding) bool { return f.Tag == tag })]
		if note, fails := want.(string); fails {
			if !f.Failure || f.Value != nil || !strings.Contains(f.Note, note) {
				t.Errorf("%s: %+v, want a failure with %q", tag, f, note)
			}
		} else if f.Failure || f.Value == nil || *f.Value != want {
			t.Errorf("%s: %+v, want %v", tag, f, want)
		}
	}
}

func keys(m map[string]any) (tags []string) {
	for tag := range m {
		tags = append(tags, tag)
	}
	return tags
}

// send writes to a bus's action on a new connection, and closes it at once, as a stop does.
func send(t *testing.T, b *Bus, raw float64) error {
	t.Helper()
	l := must(b.connect(t.Context()))(t)
	defer l.Close()
	if err := l.Ping(t.Context()); err != nil {
		t.Error(err)
	}
	return l.deliver(t.Context(), []driver.Value{{Tag: b.commands[0], Raw: raw}})
}

func TestPymodbus(t *testing.T) {
	for _, kind := range []string{rig.Modbus, rig.RTU, rig.Gateway} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := rig.Serve(t, rig.Config{Kind: kind})
			settings := at(s)
			if kind == rig.RTU {
				settings += "parity = 'none'\nbaud = 115200"
			}
			values := map[string]any{
				"holding:0:uint16": 65535.0, "holding:1:int16": -32768.0, "holding:2:float32": -21.25, "holding:4:float32:cdab": 1.5e6,
				"input:0:int32": -70000.0, "input:2:uint32:cdab": 4e9, "input:4:float64": 0.1, "input:8:int64:cdab": -5e12,
				"input:20:uint32": float64(0x01020304), "input:199:uint16": 7.0, "coil:3": 1.0, "discrete:0": 0.0, "discrete:1": 1.0,
			}
			must(s.Exchange(values))(t)
			values["input:20:uint32:badc"], values["input:20:uint32:dcba"] = float64(0x02010403), float64(0x04030201)
			values["input:21:bit2"], values["input:21:bit3"] = 1.0, 0.0
			values["input:200:uint16"] = "illegal data address" // and it must not spoil its neighbour
			expect(t, must(reading(t, settings, "holding:50:int16", keys(values)...).Check(t.Context(), 0))(t), values)

			for tag, raw := range map[string]float64{"holding:50:int16": -99, "holding:52:float32:cdab": 12.5, "holding:54:int32": -3, "holding:56:float64": 0.3} {
				if err := send(t, reading(t, settings, tag, "input:0:uint16"), raw); err != nil || must(s.Exchange(nil, tag))(t)[0] != raw {
					t.Errorf("%s: %v did not arrive: %v", tag, raw, err)
				}
			}
			if err := send(t, reading(t, settings, "holding:300:int16", "input:0:uint16"), 1); !errors.Is(err, driver.ErrRefused) {
				t.Errorf("a write to no register gives %v", err)
			}
		})
	}
}

// identity writes a self-signed certificate and its key, and returns their paths.
func identity(t *testing.T, uri string) (cert, key string) {
	private := must(rsa.GenerateKey(rand.Reader, 2048))(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: uri}, NotAfter: time.Now().Add(time.Hour), NotBefore: time.Now().Add(-time.Hour),
		IPAddresses: []net.IP{{127, 0, 0, 1}}, URIs: []*url.URL{must(url.Parse(uri))(t)}, IsCA: true, BasicConstraintsValid: true,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private))(t)
	return file(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		file(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))(t)}))
}

func file(t *testing.T, name string, text []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const password = "open sesame"

// login saves the password as Notepad would.
func login(t *testing.T, password, ca, cert, key string) string {
	return fmt.Sprintf("user = 'wary'\npassword_file = %q\nca_file = %q\ncert_file = %q\nkey_file = %q\n",
		file(t, "password", []byte("\ufeff"+password+"\r\n")), ca, cert, key)
}

func refused(t *testing.T, b *Bus, want string) {
	t.Helper()
	if _, err := b.Check(t.Context(), 0); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame") {
		t.Errorf("the error is %v, want %q", err, want)
	}
}

func TestMosquitto(t *testing.T) {
	t.Parallel()
	cert, key := identity(t, "urn:broker")
	s := rig.Serve(t, rig.Config{Kind: rig.MQTT, Cert: cert, Key: key, Password: password})
	stranger, _ := identity(t, "urn:stranger")
	refused(t, reading(t, at(s)+login(t, "shut sesame", cert, cert, key), "wary/u", "x"), "not Authorized")
	refused(t, reading(t, at(s)+login(t, password, stranger, cert, key), "wary/u", "x"), "unknown authority")

	settings := at(s) + login(t, password, cert, cert, key)
	must(s.Exchange(map[string]any{"old": "7"}))(t)
	want := map[string]any{
		"plain": 21.5, "switch": 1.0, "oven#zone.T": -3.0, "oven#flows.1": 2.0, "oven#/a.b": 4.0,
		"old": "retained", "nowhere": "no message", "oven#zone.t1": `lacks the field "t1"`, "doubtful#v": "quality", "word": "not a number",
	}
	b := reading(t, settings, "wary/u", keys(want)...)
	var findings []Finding
	checked := make(chan error)
	go func() {
		var err error
		findings, err = b.Check(t.Context(), time.Second)
		checked <- err
	}()
	for waiting := true; waiting; {
		must(s.Exchange(map[string]any{
			"plain": "21.5\n", "switch": "ON", "word": "fault", "doubtful": `{"v": 1, "q": 0}`,
			"oven": `{"zone": {"T": -3, "quality": "Good"}, "flows": [1, "2"], "a.b": 4}`,
		}))(t)
		select {
		case err := <-checked:
			if waiting = false; err != nil {
				t.Fatal(err)
			}
		case <-time.After(20 * time.Millisecond):
		}
	}
	expect(t, findings, want)
	arrives(t, s, b, -12.5)
}

func TestMosquittoGetsTheLastCommandWhileItIsStillSending(t *testing.T) {
	t.Parallel()
	s := rig.Serve(t, rig.Config{Kind: rig.MQTT})
	backlog := map[string]any{} // retained, so that each new connection is sent it all
	for i := range 200 {
		backlog[fmt.Sprint("x", i)] = strings.Repeat(" ", 2000) + "1"
	}
	must(s.Exchange(backlog))(t)
	b := reading(t, at(s), "wary/u", keys(backlog)...)
	for raw := 1.0; raw <= 20; raw++ {
		arrives(t, s, b, raw)
	}
}

// arrives sends a command through a broker, and waits until the PLC hears it.
func arrives(t *testing.T, s rig.Server, b *Bus, raw float64) {
	t.Helper()
	if err := send(t, b, raw); err != nil {
		t.Fatal(err)
	}
	for began := time.Now(); must(s.Exchange(nil, "wary/u"))(t)[0] != raw; time.Sleep(time.Millisecond) {
		if time.Since(began) > 10*time.Second {
			t.Fatalf("the command %g did not arrive", raw)
		}
	}
}

func TestAsyncua(t *testing.T) {
	t.Parallel()
	const u, locked, small = "ns=2;s=u:Int16", "ns=2;s=locked:Float", "ns=2;s=small:Byte"
	values := map[string]any{
		"ns=2;s=a:Float": 21.25, "ns=2;s=b:Int32": -70000.0, "ns=2;s=c:Boolean": 1.0, "ns=2;s=d:Double": "BadSensorFailure",
		"ns=2;s=e:Double": "UncertainLastUsableValue", "ns=2;s=f:Double": "old", "ns=2;s=g:String": 1.0,
	}
	theirs, theirKey := identity(t, "urn:freeopcua:python:server")
	s := rig.Serve(t, rig.Config{Kind: rig.OPCUA, Tags: append(keys(values), u, locked, small), Cert: theirs, Key: theirKey, Password: password})
	must(s.Exchange(values))(t)
	values["ns=2;s=g:String"], values["ns=2;s=typo"], values["nsu=urn:rig;s=a:Float"] = "not one number", "BadNodeIDUnknown", 21.25
	cert, key := identity(t, "urn:wary")
	settings := at(s) + login(t, password, theirs, cert, key)
	for i, security := range []string{"security = 'sign'", "security = 'encrypt'"} {
		b := reading(t, settings+security+"\nmax_age = 600", u, keys(values)...)
		expect(t, must(b.Check(t.Context(), 0))(t), values)
		if raw := float64(-5 - i); send(t, b, raw) != nil || must(s.Exchange(nil, u))(t)[0] != raw {
			t.Errorf("%s: the command did not arrive", security)
		}
	}
	const x = "ns=2;s=a:Float"
	if err := send(t, reading(t, settings, locked, x), 1); !errors.Is(err, driver.ErrRefused) {
		t.Errorf("a write to a read-only node gives %v", err)
	}
	refused(t, reading(t, settings, small, x), "a uint8 holds 0 to 255")
	refused(t, reading(t, settings, u, "nsu=urn:other;s=x"), "urn:rig")
	refused(t, reading(t, at(s), u, x), `it offers "sign" with Basic256Sha256`)
	refused(t, reading(t, at(s)+login(t, "shut sesame", theirs, cert, key), u, x), "AccessDenied")
	refused(t, reading(t, at(s)+login(t, password, cert, cert, key), u, x), "does not vouch")
}
