package problem

import (
	"fmt"
	"strconv"
)

// A place names a setting twice: for finding its line, and for the user.
type place struct {
	path  string // "state.0.range"
	label string // "state.T.range"
}

// at returns the place of a key outside the variables, such as "model.members".
func at(key string) place { return place{key, key} }

// variable returns the place of the i'th variable of a group.
func variable(group string, i int, name string) place {
	where := place{join(group, strconv.Itoa(i)), join(group, shorten(name))}
	if name == "" {
		where.label = fmt.Sprintf("%s #%d", group, i+1)
	}
	return where
}

func (p place) key(key string) place { return place{join(p.path, key), join(p.label, shorten(key))} }

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// A fault is a mistake in a setting. [Parse] adds the file and line.
type fault struct {
	place
	message string
}

func (p place) fault(format string, args ...any) *fault {
	return &fault{p, fmt.Sprintf(format, args...)}
}

func (f *fault) String() string { return f.label + ": " + f.message }
