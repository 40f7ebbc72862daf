package opcua

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	"github.com/wary/wary/internal/app/bus/driver"
	"github.com/wary/wary/internal/base/bad"
)

var modes = map[string]ua.MessageSecurityMode{
	"none": ua.MessageSecurityModeNone, "sign": ua.MessageSecurityModeSign, "encrypt": ua.MessageSecurityModeSignAndEncrypt,
}

// policies has the preferred first, and none of those that rest on SHA-1.
var policies = []string{
	ua.SecurityPolicyURIBasic256Sha256, ua.SecurityPolicyURIAes256Sha256RsaPss, ua.SecurityPolicyURIAes128Sha256RsaOaep, ua.SecurityPolicyURINone,
}

// A login opens sessions with one server.
type login struct {
	*driver.Config
	url, security string
	key           *rsa.PrivateKey
}

func newLogin(c *driver.Config) (*login, error) {
	l := &login{Config: c, url: "opc.tcp://" + c.Host("4840") + c.Server.Path, security: cmp.Or(c.Security, "encrypt")}
	secured := c.Certificate != nil || c.Trusted != nil
	if c.Security == "" && !secured && c.User == "" {
		l.security = "none"
	}
	switch {
	case l.security == "none" && secured:
		return nil, bad.Input(`bus.security is "none", which uses no certificate; remove one or the other`)
	case l.security == "none":
		return l, nil
	case c.Certificate == nil || c.Trusted == nil:
		return nil, bad.Input(`bus.security is %q, which needs wary's cert_file and key_file, and the server's certificate as ca_file; `+
			`to do without them, set security = "none"`, l.security)
	}
	var isRSA bool
	if l.key, isRSA = c.Certificate.PrivateKey.(*rsa.PrivateKey); !isRSA || len(c.Certificate.Leaf.URIs) == 0 {
		return nil, bad.Input("bus.cert_file: OPC UA needs an RSA key, and a URI such as urn:wary among the certificate's alternative names")
	}
	return l, nil
}

func (l *login) connect(ctx context.Context) (client *opcua.Client, err error) {
	patience := driver.Handshake * l.Timeout
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The library's own reconnection can give up, and sessions that a crash leaves behind should end soon.
	options := []opcua.Option{opcua.AutoReconnect(false), opcua.RequestTimeout(patience), opcua.SessionTimeout(max(time.Minute, 2*patience)), opcua.ApplicationName("wary")}
	endpoints, err := opcua.GetEndpoints(ctx, l.url, options...)
	if err != nil {
		return nil, err
	}
	endpoint, err := l.choose(endpoints)
	if err != nil {
		return nil, err
	}
	if l.key != nil {
		if err := l.verify(endpoint); err != nil {
			return nil, err
		}
		options = append(options, opcua.Certificate(l.Certificate.Certificate[0]), opcua.PrivateKey(l.key))
	}
	if l.User != "" {
		options = append(options, opcua.AuthUsername(l.User, l.Password()))
	}
	if client, err = opcua.NewClient(l.url, append(options, opcua.SecurityFromEndpoint(endpoint, l.token()))...); err != nil {
		return nil, err
	}
	defer func() { // The library panics where the server's signature of the session is wrong.
		if recover() != nil {
			_ = client.Close(ctx)
			err = errors.New("the server's session is not valid")
		}
	}()
	return client, client.Connect(ctx)
}

func (l *login) token() ua.UserTokenType {
	if l.User == "" {
		return ua.UserTokenTypeAnonymous
	}
	return ua.UserTokenTypeUserName
}

// choose never settles for less security than was asked for.
func (l *login) choose(endpoints []*ua.EndpointDescription) (*ua.EndpointDescription, error) {
	for _, policy := range policies {
		for _, e := range endpoints {
			if e.SecurityPolicyURI != policy || e.SecurityMode != modes[l.security] || (policy == ua.SecurityPolicyURINone) != (l.key == nil) {
				continue
			}
			if slices.ContainsFunc(e.UserIdentityTokens, func(t *ua.UserTokenPolicy) bool { return t.TokenType == l.token() }) {
				return e, nil
			}
			if l.User == "" {
				return nil, errors.New("the server admits no anonymous client; set bus.user")
			}
			return nil, errors.New("the server takes no user name; remove bus.user")
		}
	}
	var offers []string
	for _, e := range endpoints {
		for name, mode := range modes {
			if mode == e.SecurityMode {
				offers = append(offers, fmt.Sprintf("%q with %.40s", name, strings.TrimPrefix(e.SecurityPolicyURI, ua.SecurityPolicyURIPrefix)))
			}
		}
	}
	return nil, fmt.Errorf("bus.security is %q, and the server has no such endpoint with a current policy; it offers %s", l.security, strings.Join(offers, ", "))
}

// verify accepts a certificate that is in ca_file, or else one that an authority
// there issued for this host.
func (l *login) verify(e *ua.EndpointDescription) error {
	chain, err := x509.ParseCertificates(e.ServerCertificate)
	if err != nil || len(chain) == 0 {
		return errors.New("the server's certificate cannot be read")
	}
	if slices.ContainsFunc(l.Trusted, chain[0].Equal) {
		return nil
	}
	between := x509.NewCertPool()
	for _, cert := range chain[1:] {
		between.AddCert(cert)
	}
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: l.Roots(), Intermediates: between, DNSName: l.Server.Hostname()}); err != nil {
		return fmt.Errorf("bus.ca_file does not vouch for the server's certificate: %w", err)
	}
	return nil
}
