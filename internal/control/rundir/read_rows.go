package rundir

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/problem"
)

// Rows reads a run's rows, even while it is running. It reuses the Row and its
// slices. After an error it stops.
func Rows(dir string, p *problem.Problem) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		path, c := filepath.Join(dir, TransitionsFile), newColumns(p)
		f, err := os.Open(path)
		if err != nil {
			yield(nil, bad.Input("cannot read the run: %w", err))
			return
		}
		defer f.Close()
		in, parser := bufio.NewReaderSize(f, maxLine), rowParser{columns: c, values: make([]float64, len(c.names)+len(p.Actions))}
		for number := 1; ; number++ {
			line, err := in.ReadSlice('\n')
			if errors.Is(err, io.EOF) {
				if line = parser.mend(line); line == nil || number == 1 {
					return
				}
				err = nil
			}
			text := strings.TrimRight(string(line), "\r\n")
			switch {
			case err != nil:
			case number == 1 && text == c.version1().header():
				parser.columns = c.version1()
				continue
			case number == 1 && text != c.header():
				err = errors.New("the header should be " + c.header())
			case number == 1 || text == "":
				continue
			default:
				err = parser.parse(text)
			}
			if err != nil {
				yield(nil, bad.Input("%s:%d: %w", path, number, err))
				return
			}
			if !yield(&parser.row, nil) {
				return
			}
		}
	}
}

type rowParser struct {
	columns
	row    Row
	values []float64
	seq    int64
	rest   string
	err    error
}

func (p *rowParser) cell() (cell string) {
	cell, p.rest, _ = strings.Cut(p.rest, ",")
	return cell
}

func (p *rowParser) number(required bool) float64 {
	cell := p.cell()
	if cell == "" && !required {
		return math.NaN()
	}
	v, err := strconv.ParseFloat(cell, 64)
	if p.err == nil && (err != nil || required && v-v != 0) {
		p.err = errors.New(strconv.Quote(cell[:min(len(cell), 40)]) + " is not a number")
	}
	return v
}

// estimates moves the row's states to its readings, and reads the estimates in their place.
func (p *rowParser) estimates() {
	r := &p.row
	if r.Readings = append(r.Readings[:0], r.State...); r.Age == nil {
		r.Age = make([]int, len(r.State))
	}
	for _, s := range p.estimated {
		r.State[s], r.Age[s] = p.number(true), 0
		if age := p.number(false); age > 0 {
			r.Age[s] = int(min(age, math.MaxInt32))
		}
	}
	for s, v := range r.State {
		if p.err == nil && (v-v != 0 || math.IsInf(r.Readings[s], 0)) {
			p.err = errors.New("state " + p.names[s] + " is not a number")
		}
	}
}

func (p *rowParser) parse(line string) error {
	if cells, want := strings.Count(line, ",")+1, p.measured()+p.acted(); cells != want {
		return errors.New("the line has " + strconv.Itoa(cells) + " cells, not " + strconv.Itoa(want))
	}
	p.rest = line
	r, free := &p.row, p.values
	numbers := func(n int, required bool) []float64 {
		values := free[:n:n]
		free = free[n:]
		for i := range values {
			values[i] = p.number(required)
		}
		return values
	}
	r.Episode, r.Step, r.Seq = int(p.number(true)), int(p.number(true)), nil
	if cell := p.cell(); cell != "" && p.err == nil {
		p.seq, p.err = strconv.ParseInt(cell, 10, 64)
		r.Seq = &p.seq
	}
	r.Time = p.number(false)
	r.State = numbers(p.counts[0], p.estimated == nil)
	r.Disturbance, r.Setpoint = numbers(p.counts[1], true), numbers(p.counts[2], true)
	if p.estimated != nil {
		p.estimates()
	}
	acted := !strings.HasPrefix(p.rest, ",")
	if r.Action = numbers(p.counts[3], acted); !acted {
		r.Action = nil
	}
	r.Reward, r.Terminated, r.Source, r.Policy = p.number(false), p.cell() == "1", p.cell(), p.cell()
	r.Expected, r.Novelty, r.PlanMS = p.number(false), p.number(false), p.number(false)
	r.NoLearn, r.Mode, r.Adviser, r.Advised = p.cell() == "0", p.cell(), p.cell(), nil
	if r.Adviser != "" {
		r.Advised = numbers(p.counts[3], true)
	}
	return p.err
}
