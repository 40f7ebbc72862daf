package bad

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

func TestInputSurvivesWrapping(t *testing.T) {
	err := errors.Join(errors.New("other"), fmt.Errorf("step 3: %w", Input("rig.toml: %w", fs.ErrNotExist)))
	if !IsInput(err) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v lost its mark or its cause", err)
	}
	if IsInput(fs.ErrNotExist) || IsInput(nil) {
		t.Error("an unmarked error counts as input")
	}
}

func TestHint(t *testing.T) {
	keys := []string{"horizon", "hold", "T"}
	for _, c := range []struct {
		name  string
		valid []string
		want  string
	}{
		{"horizn", keys, `; did you mean "horizon"?`},
		{"HOLD", keys, `; did you mean "hold"?`},
		{"t", keys, `; did you mean "T"?`},
		{"x", keys, "; choose from horizon, hold, T"},
		{strings.Repeat("horizon", 1000), keys, "; choose from horizon, hold, T"},
		{"zzz", strings.Split("abcdefghijklmn", ""), "; choose from a, b, c, d, e, f, g, h, i, j, k, l, ..."},
		{"x", nil, ""},
	} {
		if got := Hint(c.name, c.valid); got != c.want {
			t.Errorf("Hint(%.20q) = %q, want %q", c.name, got, c.want)
		}
	}
}
