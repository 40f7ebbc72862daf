package problem

import (
	"math"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
)

// columns is the codec of one column or a list of them.
var columns = codec[[]string]{
	read: func(value any) ([]string, error) {
		if _, several := value.([]any); !several {
			value = []any{value}
		}
		return list(column, `["room", "sensor"]`).read(value)
	},
	write: list(column, "").write,
}

// log checks the settings that are neither columns nor one of a few words.
func (c *checker) log() {
	sep, encoding := c.Log.Separator, c.Log.Encoding
	c.require(sep == "" || len(sep) == 1 && strings.Contains(",;|\t :~^!#&/", sep), at("log").key("separator"),
		`expected one character, such as ",", ";", "\t" or " ", found %q`, shorten(sep))
	c.require(encoding == "" || table.KnowsEncoding(encoding), at("log").key("encoding"),
		`unknown encoding %q; use its name on the web, such as "utf-8", "windows-1250" or "shift_jis"`, shorten(encoding))
}

// logged checks the keys that say how a log holds a variable.
func (c *checker) logged(where place, shift int, fill string, maxAge float64) {
	const mostShift = 10_000
	c.require(shift >= -mostShift && shift <= mostShift, where.key("shift"), "must be from %d to %d rows, found %d", -mostShift, mostShift, shift)
	if fill != "" && fill != "hold" && fill != "none" {
		c.fail(where.key("fill"), "unknown value %q%s", shorten(fill), bad.Hint(fill, []string{"hold", "none"}))
	}
	c.require(maxAge >= 0 && !math.IsInf(maxAge, 0), where.key("max_age"), "expected a number of seconds above 0, found %s", writeNumber(maxAge))
	c.require(maxAge == 0 || fill != "none", where.key("max_age"), `limits how long a value is held, and fill = "none" holds none; remove one`)
}
