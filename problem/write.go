package problem

import "fmt"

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

// appendTable writes the heading only if some setting follows it.
func appendTable(out []byte, heading string, settings []setting) []byte {
	for _, s := range settings {
		if value := s.write(); value != "" {
			out = fmt.Appendf(out, "%s%s = %s\n", heading, s.key, value)
			heading = ""
		}
	}
	return out
}
