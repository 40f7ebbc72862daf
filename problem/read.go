package problem

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/wary/wary/internal/base/bad"
)

// Load reads a problem file, as [Parse] does, and makes Plant.Dir absolute: the
// file's folder, or the file's plant.dir taken from there. The paths of tables'
// files start from that folder too.
func Load(path string, set ...string) (*Problem, error) {
	text, err := readFile(path)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return nil, bad.Input("%s: cannot read the problem file: %w", path, err)
	}
	p, err := parseIn(filepath.Dir(path), path, text, set)
	if err != nil {
		return nil, err
	}
	if err := p.Bus.locate(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(p.Plant.Dir) {
		if p.Plant.Dir, err = filepath.Abs(filepath.Join(filepath.Dir(path), p.Plant.Dir)); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// readFile stops a byte past the limit, which is enough for Parse to refuse.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}

// Parse reads and checks the text of a problem file, which errors call name.
// Each of set is a KEY=VALUE that overrides the file, such as
// "planner.horizon=30" or "state.T.limit=[0,60]". What neither sets stays zero:
// see [Problem.Complete]. It reads the files of any tables, from the working
// directory.
func Parse(name string, text []byte, set ...string) (*Problem, error) {
	return parseIn("", name, text, set)
}

// ParseEmbedded is [Parse] for a problem that came inside another file, such as a
// model's. It reads no file, and refuses a table that names one.
func ParseEmbedded(name string, text []byte) (*Problem, error) {
	return parseIn(noFiles, name, text, nil)
}

// noFiles stands for the folder of a problem that may read none.
const noFiles = "\x00"

func parseIn(dir, name string, text []byte, set []string) (*Problem, error) {
	doc, err := newDocument(name, text)
	if err != nil {
		return nil, err
	}
	for _, override := range set {
		if err := doc.set(override); err != nil {
			return nil, err
		}
	}
	p := new(Problem)
	f := p.read(doc.root)
	var complete *Problem
	if f == nil {
		complete, f = p.complete(dir)
	}
	if f != nil {
		return nil, bad.Input("%s: %s", doc.locate(f.path), f)
	}
	p.Tables = complete.Tables
	return p, nil
}

func (p *Problem) read(root map[string]any) *fault {
	if f := checkFormat(root["format"]); f != nil {
		return f
	}
	if f := p.nameParts(root["define"]); f != nil {
		return f
	}
	others := []string{"format"}
	for _, g := range p.groups() {
		others = append(others, g.key)
	}
	for _, s := range p.sections() {
		others = append(others, s.key)
	}
	if f := readTable(place{}, root, p.settings(), others...); f != nil {
		return f
	}
	for _, g := range p.groups() {
		if f := g.read(root[g.key]); f != nil {
			return f
		}
	}
	for _, s := range p.sections() {
		table, ok := root[s.key].(map[string]any)
		if !ok && root[s.key] != nil {
			return at(s.key).fault("%v", expected("settings under the heading ["+s.key+"], in single brackets", root[s.key]))
		}
		if f := readTable(at(s.key), table, s.settings); f != nil {
			return f
		}
	}
	return nil
}

// nameParts gives Define its keys, which are then read like any section's.
func (p *Problem) nameParts(value any) *fault {
	parts, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if slices.Contains(keys(p.settings()), name) {
			return at("define").key(name).fault("this key belongs %s", home(name))
		}
		if p.Define == nil {
			p.Define = map[string]string{}
		}
		p.Define[name] = ""
	}
	return nil
}

// checkFormat comes first, since a newer file may have keys that are unknown here.
func checkFormat(value any) *fault {
	if value == nil {
		return nil
	}
	switch version, err := count.read(value); {
	case err != nil:
		return at("format").fault("%v", err)
	case version > formatVersion:
		return at("format").fault("the file has format %d, and this wary reads up to %d; install a newer wary", version, formatVersion)
	}
	return nil
}

func (g group) read(value any) *fault {
	tables, ok := value.([]any)
	switch {
	case !ok && value != nil:
		return at(g.key).fault("start each %s with the heading [[%[1]s]], in double brackets, and a line name = \"...\"", g.key)
	case len(tables) == 0:
		return nil
	}
	if f := checkGroupSize(g.key, len(tables)); f != nil {
		return f
	}
	g.resize(len(tables))
	for i, value := range tables {
		table, ok := value.(map[string]any)
		if !ok {
			return at(g.key).fault("%v", expected("the heading [["+g.key+"]] above each "+g.key, value))
		}
		name, _ := table["name"].(string)
		if f := readTable(variable(g.key, i, name), table, g.settings(i)); f != nil {
			return f
		}
	}
	return nil
}

// readTable reads every key of a table but the others, which are read elsewhere.
func readTable(where place, table map[string]any, settings []setting, others ...string) *fault {
	known := append(keys(settings), others...)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		switch i := slices.Index(known, key); {
		case i < 0 && home(key) != "":
			return where.key(key).fault("this key belongs %s", home(key))
		case i < 0:
			return where.key(key).fault("unknown key%s", bad.Hint(key, known))
		case i < len(settings):
			if err := settings[i].read(table[key]); err != nil {
				return where.key(key).fault("%v", err)
			}
		}
	}
	return nil
}
