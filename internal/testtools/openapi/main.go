// Openapi checks exchanges against the OpenAPI description in the file that it is given.
// It answers each JSON object of its input with a JSON string: the fault, or nothing.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// An exchange is a request with its reply.
type exchange struct {
	Method, Path, Body string
	Status             int
	Header             http.Header
	Reply              string
}

func main() {
	doc, err := openapi3.NewLoader().LoadFromFile(os.Args[1])
	if err == nil {
		err = doc.Validate(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var e exchange
		if questions.Decode(&e) != nil {
			return
		}
		fault := ""
		if err := e.check(doc); err != nil {
			fault = err.Error()
		}
		if answers.Encode(fault) != nil {
			return
		}
	}
}

func (e *exchange) check(doc *openapi3.T) error {
	operation := find(doc, e.Method, e.Path)
	switch {
	case operation == nil && e.Status == http.StatusOK:
		return errors.New("it is not described")
	case operation == nil:
		return nil
	case e.Status == http.StatusOK && e.Body != "" && operation.RequestBody.Value.Content.Get("application/json") != nil:
		var sent any
		if err := json.Unmarshal([]byte(e.Body), &sent); err != nil {
			return err
		}
		if err := operation.RequestBody.Value.Content.Get("application/json").Schema.Value.VisitJSON(sent); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: &http.Request{Method: e.Method}, Route: &routers.Route{Spec: doc, Operation: operation},
		},
		Status: e.Status, Header: e.Header, Body: io.NopCloser(strings.NewReader(e.Reply)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// find returns the operation whose path matches, with anything in place of a {parameter}.
func find(doc *openapi3.T, method, path string) *openapi3.Operation {
	matches := func(pattern, part string) bool { return pattern == part || strings.HasPrefix(pattern, "{") }
	for pattern, item := range doc.Paths.Map() {
		if slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(path, "/"), matches) {
			return item.GetOperation(method)
		}
	}
	return nil
}
