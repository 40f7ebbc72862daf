package problem

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wary/wary/internal/base/bad"
)

// A document is decoded TOML that knows where each of its keys came from.
type document struct {
	name      string
	text      []byte
	root      map[string]any
	offsets   map[string]int    // by path: the key's place in text
	sizes     map[string]int    // by path: the keys of a table, or the tables of an array
	overrides map[string]string // by path: the KEY=VALUE that set it
}

func newDocument(name string, text []byte) (*document, error) {
	if len(text) > maxFileSize {
		return nil, bad.Input("%s: the file is over %d MB, the limit for a problem file; is it a log?", name, maxFileSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, bad.Input("%s: %v; save the file as UTF-8", name, err)
	}
	d := &document{
		name:      name,
		text:      bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")),
		root:      map[string]any{},
		offsets:   map[string]int{},
		sizes:     map[string]int{},
		overrides: map[string]string{},
	}
	if err := d.index(); err != nil {
		return nil, err
	}
	if err := toml.Unmarshal(d.text, &d.root); err != nil {
		return nil, d.syntaxError(err)
	}
	return d, nil
}

// locate returns where a key was set or, if it never was, its table.
func (d *document) locate(path string) string {
	for {
		if override, ok := d.overrides[path]; ok {
			return bad.Field("the setting %s", shorten(conceal(override)))
		}
		if offset, ok := d.offsets[path]; ok {
			return d.line(offset)
		}
		dot := strings.LastIndexByte(path, '.')
		if dot < 0 {
			return d.name
		}
		path = path[:dot]
	}
}

func (d *document) line(offset int) string {
	return fmt.Sprintf("%s:%d", d.name, 1+bytes.Count(d.text[:offset], []byte("\n")))
}

// index fills in offsets, and holds the text to its limits before it is decoded.
// It leaves errors of syntax to the decoder.
func (d *document) index() (err error) {
	var p unstable.Parser
	p.Reset(d.text)
	var table string
	for err == nil && p.NextExpression() {
		switch e := p.Expression(); e.Kind {
		case unstable.KeyValue:
			err = d.indexPair(table, e)
		case unstable.Table:
			table, _, err = d.indexKey("", e.Key())
		case unstable.ArrayTable:
			var array string
			var offset int
			array, offset, err = d.indexKey("", e.Key())
			if err == nil {
				table, err = d.record(array, strconv.Itoa(d.sizes[array]), offset)
			}
		}
	}
	return err
}

func (d *document) indexKey(path string, key unstable.Iterator) (_ string, offset int, err error) {
	for err == nil && key.Next() {
		offset = int(key.Node().Raw.Offset)
		path, err = d.record(path, string(key.Node().Data), offset)
	}
	return path, offset, err
}

func (d *document) indexPair(table string, pair *unstable.Node) error {
	path, offset, err := d.indexKey(table, pair.Key())
	if err != nil {
		return err
	}
	return d.indexValue(path, offset, pair.Value())
}

func (d *document) indexValue(path string, offset int, value *unstable.Node) error {
	err := d.checkPath(path, offset)
	for i, children := 0, value.Children(); err == nil && children.Next(); i++ {
		switch child := children.Node(); child.Kind {
		case unstable.KeyValue:
			err = d.indexPair(path, child)
		case unstable.InlineTable, unstable.Array:
			err = d.indexValue(join(path, strconv.Itoa(i)), offset, child)
		}
	}
	return err
}

// record notes a key of a table, and returns its path. Tables have a limit of
// their own because the decoder compares each key with all its siblings.
func (d *document) record(table, key string, offset int) (string, error) {
	path := join(table, key)
	if _, ok := d.offsets[path]; !ok {
		d.offsets[path] = offset
		d.sizes[table]++
	}
	switch {
	case d.sizes[table] > maxTableKeys:
		return "", bad.Input("%s: more than %d entries in one table, the limit", d.line(offset), maxTableKeys)
	case len(d.offsets) > maxKeys:
		return "", bad.Input("%s: the file has more than %d keys, the limit", d.line(offset), maxKeys)
	}
	return path, d.checkPath(path, offset)
}

func (d *document) checkPath(path string, offset int) error {
	switch {
	case len(path) > maxKeyLength:
		return bad.Input("%s: the key is longer than %d bytes, the limit", d.line(offset), maxKeyLength)
	case strings.Count(path, ".") >= maxNesting:
		return bad.Input("%s: tables and lists nest more than %d deep, the limit", d.line(offset), maxNesting)
	}
	return nil
}

func (d *document) syntaxError(err error) error {
	message := shorten(strings.TrimPrefix(err.Error(), "toml: "))
	e, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return bad.Input("%s: not valid TOML: %s", d.name, message)
	}
	row, _ := e.Position()
	lines := bytes.SplitN(d.text, []byte("\n"), row+1)
	line := strings.TrimSpace(string(lines[min(row, len(lines))-1]))
	return bad.Input("%s:%d: not valid TOML (%s) in %q; %s", d.name, row, message, shorten(conceal(line)), syntaxAdvice(line, message))
}

func syntaxAdvice(line, message string) string {
	switch {
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		return "save the file as UTF-8"
	case strings.Contains(message, "already"):
		return "keep one of the two"
	case strings.ContainsAny(line, "“”‘’"):
		return "use straight quotes"
	case strings.Contains(line, "\u00a0"):
		return "replace the no-break spaces with plain ones"
	case strings.Contains(message, "escape"):
		return `put text that holds a \ in 'single quotes'`
	}
	return `write key = value, with text and formulas in "quotes", numbers like 0.5, and true or false in lower case`
}
