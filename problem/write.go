package problem

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// TOML returns a problem file that [Parse] reads back to an equal Problem.
// Fields at zero are left out.
func (p *Problem) TOML() []byte {
	out := appendTable(fmt.Appendf(nil, "format = %d\n", formatVersion), "", p.settings())
	for _, g := range p.groups() {
		for i := range g.len {
			out = appendTable(out, "\n[["+g.key+"]]\n", g.settings(i))
		}
	}
	for _, s := range p.sections() {
		out = appendTable(out, "\n["+s.key+"]\n", s.settings)
	}
	return out
}

var longRows = regexp.MustCompile(`(?m)^rows = \[\n(?:  .*\n)+\]$`)

// Outline is [Problem.TOML] for people to read and compare. Rows of a table that
// would not fit on a line give way to a checksum and their number.
func (p *Problem) Outline() string {
	return longRows.ReplaceAllStringFunc(string(p.TOML()), func(rows string) string {
		return fmt.Sprintf("rows = (%d, with checksum %.6x)", strings.Count(rows, "\n")-1, sha256.Sum256([]byte(rows)))
	})
}

// appendTable writes the heading only if some setting follows it.
func appendTable(out []byte, heading string, settings []setting) []byte {
	for _, s := range settings {
		if value := s.write(); value != "" {
			out = fmt.Appendf(out, "%s%s = %s\n", heading, writeKey(s.key), value)
			heading = ""
		}
	}
	return out
}
