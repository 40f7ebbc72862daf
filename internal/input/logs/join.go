package logs

import (
	"fmt"
	"slices"

	"github.com/wary/wary/internal/base/bad"
)

// group divides files into logs. Each is a log of its own, unless one lacks a
// variable that is needed: then they hold different variables of one period.
func group(files []*file) ([][]*file, error) {
	if !slices.ContainsFunc(files, func(f *file) bool { return !f.isWhole() }) {
		for _, f := range files {
			f.warnOfAbsent([]*file{f})
		}
		return slices.Collect(slices.Chunk(files, 1)), nil
	}
	for _, f := range files {
		// Beside a whole log of another period, a file is at fault itself, as by a misspelt
		// heading. A long one is not: a tag that did not change has no rows in it.
		beside := slices.DeleteFunc(slices.Clone(files), func(other *file) bool {
			return f.long == nil && other != f && other.isWhole() && !f.overlaps(other)
		})
		if f.long == nil && f.columns() == nil {
			beside = []*file{f}
		}
		if err := f.lacks(beside); err != nil && f.lacks(files) == nil && f.time != nil && f.columns() != nil {
			return nil, fmt.Errorf("%w; the other files have it, but not for the same times", err)
		} else if err != nil {
			return nil, err
		}
		if f.time == nil && f.rows > 0 {
			return nil, f.untimed()
		}
	}
	files[0].warnOfAbsent(files)
	return [][]*file{files}, nil
}

func (f *file) untimed() error {
	return bad.Input("%s: it has no times, which are needed to join files that hold different variables; set log.time", f.path)
}

func (f *file) overlaps(other *file) bool {
	a, b := spreadOf(slices.Values(f.time)), spreadOf(slices.Values(other.time))
	return a.n > 0 && b.n > 0 && a.lo <= b.hi && b.lo <= a.hi
}

// isWhole reports whether the file has every variable that is needed.
func (f *file) isWhole() bool { return f.lacks([]*file{f}) == nil }

// absentFrom returns a column of variable i that none of some files has, or "".
func absentFrom(files []*file, i int) string {
	for k, name := range files[0].vars[i].names {
		if !slices.ContainsFunc(files, func(f *file) bool { return f.vars[i].columns[k] != nil }) {
			return name
		}
	}
	return ""
}

// lacks returns an error, about f, if some files together lack a variable that is needed.
func (f *file) lacks(files []*file) error {
	for i, v := range f.vars {
		name := absentFrom(files, i)
		if name == "" || v.optional() {
			continue
		}
		kind, hint := "column", f.names().Hint(name)
		if v.column == "" && v.from == "" {
			hint = " (set its column, or " + bad.Field("Options.Columns[%q]", v.name) + ")" + hint
		}
		if f.long != nil {
			kind = "tag"
		}
		return bad.Input("%s: no %s %q for %s %s%s", f.path, kind, name, v.role, v.name, hint)
	}
	return nil
}

func (f *file) warnOfAbsent(files []*file) {
	for i, v := range f.vars {
		if name := absentFrom(files, i); name != "" && (v.role != setpoint || v.column != "" || v.from != "") {
			f.warnf("no column %q for %s %s, so the problem's value or schedule applies", name, v.role, v.name)
		}
	}
}
