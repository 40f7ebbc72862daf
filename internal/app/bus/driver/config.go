package driver

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// A Config is a problem's [bus], with its defaults filled in and its files read.
type Config struct {
	problem.Bus
	Server                 *url.URL
	Period, Timeout, Fresh time.Duration // Fresh is max_age, or 0

	Password    func() string // a function, so that printing a Config cannot show it
	Trusted     []*x509.Certificate
	Certificate *tls.Certificate
}

// NewConfig reads the files of a checked problem's bus.
func NewConfig(p *problem.Problem) (*Config, error) {
	b := p.Bus
	server, err := url.Parse(b.URL)
	if err != nil {
		return nil, bad.Input("bus.url is not a URL")
	}
	c := &Config{Bus: b, Server: server, Period: seconds(p.Step), Timeout: seconds(cmp.Or(b.Timeout, 1)), Fresh: seconds(b.MaxAge)}
	password, err := readPassword(b.PasswordFile)
	if err != nil {
		return nil, bad.Input("bus.password_file: %w", err)
	}
	c.Password = func() string { return password }
	if b.CAFile != "" {
		if c.Trusted, err = readCertificates(b.CAFile); err != nil {
			return nil, bad.Input("bus.ca_file: %w", err)
		}
	}
	if b.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(b.CertFile, b.KeyFile)
		if err != nil {
			return nil, bad.Input("bus.cert_file and bus.key_file must be a certificate and its key, in PEM and with no passphrase: %w", err)
		}
		c.Certificate = &pair
	}
	return c, nil
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// Host returns the server's HOST:PORT, with the given port if the URL has none.
func (c *Config) Host(port string) string {
	return net.JoinHostPort(c.Server.Hostname(), cmp.Or(c.Server.Port(), port))
}

// Roots returns the certificates of ca_file, or nil for the system's.
func (c *Config) Roots() *x509.CertPool {
	if c.Trusted == nil {
		return nil
	}
	pool := x509.NewCertPool()
	for _, cert := range c.Trusted {
		pool.AddCert(cert)
	}
	return pool
}

func readPassword(path string) (string, error) {
	if path == "" {
		return os.Getenv("WARY_BUS_PASSWORD"), nil
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return strings.TrimRight(string(text), "\r\n"), err
}

// readCertificates reads PEM, or the DER in which OPC UA servers export theirs.
func readCertificates(path string) ([]*x509.Certificate, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var der []byte
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			der = append(der, block.Bytes...)
		}
	}
	if der == nil {
		der = text
	}
	certs, err := x509.ParseCertificates(der)
	if err != nil || len(certs) == 0 {
		return nil, bad.Input("%s holds no certificate in PEM or DER", path)
	}
	return certs, nil
}

// Handshake is the number of timeouts that a secure connection may take to open.
const Handshake = 5
