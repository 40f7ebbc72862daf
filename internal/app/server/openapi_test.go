package server

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/wary/wary/internal/base/testenv"
)

// An exchange is a request with its reply.
type exchange struct {
	Method, Path, Body string
	Status             int
	Header             http.Header
	Reply              string
}

// validator is the process of internal/testtools/openapi. It ends with its input.
var validator struct {
	sync.Mutex
	questions *json.Encoder
	answers   *json.Decoder
}

// conforms fails the test unless the OpenAPI description is valid, and allows an exchange.
func conforms(t *testing.T, e exchange) {
	t.Helper()
	v := &validator
	v.Lock()
	defer v.Unlock()
	if v.questions == nil {
		description, err := filepath.Abs("openapi.json")
		must(t, err)
		c := testenv.Tools(t, "run", "./openapi", description)
		in, _ := c.StdinPipe()
		out, _ := c.StdoutPipe()
		c.Stderr = os.Stderr
		must(t, c.Start())
		v.questions, v.answers = json.NewEncoder(in), json.NewDecoder(out)
	}
	var fault string
	must(t, v.questions.Encode(e))
	if must(t, v.answers.Decode(&fault)); fault != "" {
		t.Fatalf("%s %s: %s", e.Method, e.Path, fault)
	}
}
