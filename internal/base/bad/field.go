package bad

import (
	"cmp"
	"fmt"
)

// Spellings holds a program's own words for the library's fields, such as its flags,
// by their formats in calls of Field. A program sets it before it uses the library.
var Spellings map[string]string

// Field names a field of the library's options, for a message. It takes a format,
// in case the message shows a value too.
func Field(format string, args ...any) string {
	return fmt.Sprintf(cmp.Or(Spellings[format], format), args...)
}
