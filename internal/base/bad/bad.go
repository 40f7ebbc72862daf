// Package bad marks the errors that the user's input caused, so that the
// command can exit with status 2 and the server can answer 4xx.
package bad

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// ErrInput matches every error that Input made.
var ErrInput = errors.New("bad input")

type inputError struct{ error }

func (e inputError) Unwrap() error        { return e.error }
func (e inputError) Is(target error) bool { return target == ErrInput }

// Input is fmt.Errorf for an error that the user can put right.
func Input(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

// IsInput reports whether Input made err or an error that it wraps.
func IsInput(err error) bool {
	return errors.Is(err, ErrInput)
}

// Hint returns the end of a message about an unknown name: the nearest valid
// spelling or, where none is near, the first few choices.
func Hint(name string, valid []string) string {
	const longest, listed = 64, 12
	if len(valid) == 0 {
		return ""
	}
	nearest, least := "", max(2, len(name)/3)+1
	if len(name) <= longest {
		for _, v := range valid {
			d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(v))
			if d < least && d < max(len(name), len(v)) {
				nearest, least = v, d
			}
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(valid) > listed:
		return "; choose from " + strings.Join(valid[:listed], ", ") + ", ..."
	}
	return "; choose from " + strings.Join(valid, ", ")
}
