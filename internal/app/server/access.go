package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/wary/wary/internal/base/bad"
)

// Token returns the bearer token in a file or, with no file, in WARY_TOKEN. It
// is empty if there is neither.
func Token(file string) (string, error) {
	text, place := os.Getenv("WARY_TOKEN"), "WARY_TOKEN"
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return "", bad.Input("cannot read the token: %w", err)
		}
		text, place = strings.TrimPrefix(string(data), "\uFEFF"), file
	} else if text == "" {
		return "", nil
	}
	token := strings.TrimSpace(text)
	if token == "" || len(token) > maxHeader/4 || strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return "", bad.Input("%s must hold a token alone: 1 to %d ASCII characters with no spaces, as `openssl rand -hex 32` prints", place, maxHeader/4)
	}
	return token, nil
}

// Listen binds the control routes' HOST:PORT.
func Listen(address, token string) (net.Listener, error) {
	return ListenAs("--listen", "drive the plant", address, token)
}

// ListenAs binds the HOST:PORT of a flag. Without a token, only loopback will do;
// risk says what other machines could do otherwise.
func ListenAs(flag, risk, address, token string) (net.Listener, error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, bad.Input("%s %s: %w; write HOST:PORT, as in 127.0.0.1:8080", flag, address, err)
	}
	if token == "" && !at.IP.IsLoopback() {
		return nil, bad.Input("%s %s would let other machines %s; give a token in WARY_TOKEN or --token-file, or listen on 127.0.0.1", flag, address, risk)
	}
	l, err := net.ListenTCP("tcp", at)
	if err != nil {
		return nil, bad.Input("%w; choose another %s, or port 0 for any free one", err, flag)
	}
	return l, nil
}

// guard lets through the plant's own programs, and no web page.
func (s *Server) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		case fromPage(r):
			s.refuse(w, r, http.StatusForbidden, "requests from web pages are refused; send no Origin or Sec-Fetch-Site header")
		case s.token == "" && !Direct(r.Host):
			s.refuse(w, r, http.StatusForbidden, "the Host header must be localhost or an IP address; to use another name, give the server a token")
		case !s.authorised(r) && r.URL.Path != "/healthz":
			w.Header().Set("WWW-Authenticate", "Bearer")
			s.refuse(w, r, http.StatusUnauthorized, "the token is missing or wrong; send the header Authorization: Bearer TOKEN")
		default:
			next(w, r)
		}
	}
}

// fromPage reports whether a page made the request. The server has none of its
// own, so any origin is foreign; "none" marks an address that the operator typed.
func fromPage(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return r.Header["Origin"] != nil || site != "" && site != "none"
}

// Direct reports whether a Host header names the server without DNS, by which a
// page could point its own name at loopback and pass for the same origin.
func Direct(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || strings.EqualFold(host, "localhost")
}

func (s *Server) authorised(r *http.Request) bool {
	if s.token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return SameToken(token, s.token) && strings.EqualFold(scheme, "Bearer")
}

// SameToken compares hashes, so that its time tells nothing of the token's length.
func SameToken(given, token string) bool {
	got, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
