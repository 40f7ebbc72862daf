package rundir

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/wary/wary/internal/base/disk"
)

// upgrade brings a folder of version 1 up to date: its rows gain the later
// columns, which stay empty. Wherever it is killed, the folder can still be read,
// and the next Open finishes the work.
func (d *Dir) upgrade() error {
	if d.Format < format {
		d.Format = format
		if err := writeInfo(d.path, d.Info); err != nil {
			return err
		}
	}
	f, err := os.Open(d.Path(TransitionsFile))
	if err != nil {
		return nil // a new run has none, and opening the journal reports any other cause
	}
	defer f.Close()
	in, old := bufio.NewReaderSize(f, maxLine), d.columns.version1()
	if header, _ := in.ReadSlice('\n'); string(bytes.TrimRight(header, "\r\n")) != old.header() {
		return nil
	}
	return disk.ReplaceWith(d.Path(TransitionsFile), func(w io.Writer) error {
		defer f.Close() // Windows will not replace an open file
		out, more := bufio.NewWriter(w), append(bytes.Repeat([]byte(","), d.columns.acted()-old.acted()), '\n')
		out.WriteString(d.columns.header() + "\n")
		for {
			line, err := in.ReadSlice('\n')
			if errors.Is(err, io.EOF) {
				line = old.mend(line)
			} else if err != nil {
				return err
			}
			if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 {
				out.Write(line)
				out.Write(more)
			}
			if err != nil {
				return out.Flush()
			}
		}
	})
}
