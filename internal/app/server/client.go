package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/wary/wary/internal/base/bad"
)

// A Client makes an operator's requests of a server.
type Client struct {
	URL   string // or HOST:PORT
	Token string
}

// Call sends a body, as JSON unless it is bytes or nil, and reads the reply into another.
func (c Client) Call(ctx context.Context, method, path string, body, reply any) (err error) {
	data, raw := body.([]byte)
	if !raw && body != nil {
		if data, err = json.Marshal(body); err != nil {
			return err
		}
	}
	base := strings.TrimRight(c.URL, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(data))
	if err != nil {
		return bad.Input("%q is not a URL such as http://127.0.0.1:8080", c.URL)
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // a redirect would turn a change into a GET
	response, err := (&http.Client{Timeout: time.Minute, CheckRedirect: stay}).Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("no reply from %s: %w; is wary serve listening there?", request.URL.Host, e.Err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxModel))
	if err != nil {
		return err
	}
	var refusal failure
	switch status := response.StatusCode; {
	case status == http.StatusOK && json.Unmarshal(text, reply) == nil:
		return nil
	case json.Unmarshal(text, &refusal) != nil || refusal.Error == "":
		return fmt.Errorf("the reply from %s is not wary's: %s, %.100q", request.URL.Host, response.Status, text)
	case status == http.StatusUnauthorized:
		return bad.Input("the server's token is missing or wrong; give it in WARY_TOKEN or --token-file")
	case status < http.StatusInternalServerError:
		return bad.Input("%s", refusal.Error)
	}
	return errors.New(refusal.Error)
}
