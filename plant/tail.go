package plant

import (
	"strings"
	"sync"

	"github.com/wary/wary/internal/input/wire"
)

const tailBytes, tailLines = 4096, 20

// A tail keeps the end of what is written to it.
type tail struct {
	mu  sync.Mutex
	end []byte
}

func (t *tail) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = append(t.end, b...)
	if extra := len(t.end) - tailBytes; extra > 0 {
		t.end = append(t.end[:0], t.end[extra:]...)
	}
	return len(b), nil
}

// lines returns the last lines that are not empty, fit to print.
func (t *tail) lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.FieldsFunc(string(t.end), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(0, len(lines)-tailLines):]
	for i, line := range lines {
		lines[i] = wire.Excerpt(line, tailBytes)
	}
	return lines
}
