package logs

import (
	"cmp"
	"math"
	"os"
	"slices"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

const maxDraftColumns = 1000

// A survey is a file of which every column that might be a variable has been read.
type survey struct {
	*file
	settings problem.Log    // the user's, and those that the file shows
	doubts   table.Settings // what the file leaves open, with the likelier answers
	guesses  []*guess       // one for each column or tag
	times    timeColumns
}

// surveyFile reads the named columns of a file or, with no names, all.
func surveyFile(path string, settings problem.Log, only []string) (*survey, error) {
	f, err := open(path, settings)
	if err != nil {
		return nil, err
	}
	defer f.table.Close()
	s := &survey{file: f, settings: settings}
	if err := s.askAll(only); err != nil {
		return nil, err
	}
	if err := s.read(); err != nil {
		return nil, err
	}
	if s.long != nil {
		for i, c := range s.long.Series {
			if h := s.long.Tags.Headings[i]; c != nil {
				s.guesses = append(s.guesses, &guess{Heading: h, from: s, index: i, column: c, reference: h.Name})
			}
		}
	}
	if len(s.guesses) > maxDraftColumns {
		return nil, s.tooMany(len(s.guesses))
	}
	if s.rows < 2 && only == nil && s.loneValue() < 0 {
		return nil, bad.Input("%s: the file has %s; a log needs many", path, count(s.rows, "data row"))
	}
	for _, g := range s.guesses {
		g.Unit = cmp.Or(g.column.Unit, g.Unit)
		g.measure()
	}
	if err := s.settleClocks(); err != nil {
		return nil, err
	}
	if wider := s.tellsApart(); wider != nil {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // a pipe can be read only once
			settings.Tag = wider
			return surveyFile(path, settings, only)
		}
	}
	return s, nil
}

func (s *survey) tooMany(columns int) error {
	return bad.Input("%s: %d columns or tags are more than the %d that init will draft from; name those that matter with --state and --action", s.path, columns, maxDraftColumns)
}

func (s *survey) askAll(only []string) (err error) {
	all, headings := Options{To: math.MaxInt}, s.table.Headings
	if i := slices.IndexFunc(headings, looksLikeEpisode); i >= 0 && s.settings.Episode == "" && !s.isRun {
		s.settings.Episode = s.reference(i)
	}
	var chosen []int
	for _, name := range only {
		if i, err := s.table.Find(name); err != nil {
			return err
		} else if i >= 0 {
			chosen = append(chosen, i)
		}
	}
	if !s.isRun && (len(chosen) < 2 || s.settings.Tag != nil) {
		if s.long, err = s.findLong(s.settings); err != nil {
			return err
		}
	}
	if s.times, err = s.askClocks(s.settings, all); err != nil {
		return err
	}
	if s.long != nil {
		s.settings.Tag, s.settings.Value, s.long.Wanted = nil, s.reference(s.long.Value), only
		for _, i := range s.long.Tag {
			s.settings.Tag = append(s.settings.Tag, s.reference(i))
		}
		s.long.Flags, err = s.askFlags(s.long.Value, "")
		return err
	}
	if only == nil && len(headings) > maxDraftColumns {
		return s.tooMany(len(headings))
	}
	for i, h := range headings {
		if only != nil && !slices.Contains(chosen, i) {
			continue
		}
		want := table.Column{Index: i, To: all.To}
		if h.Form == table.Number && !s.isClock(i) {
			want.Flags, _ = s.askFlags(i, "")
		}
		s.guesses = append(s.guesses, &guess{Heading: h, from: s, index: i, column: s.ask(want), reference: s.reference(i)})
	}
	return nil
}

func (s *survey) isClock(column int) bool {
	return slices.ContainsFunc(s.asked, func(c *table.Column) bool { return c.Index == column && c.Kind == table.Times })
}

// mark gives a role to a column that is not a variable.
func (s *survey) mark(c *table.Column, r role, why string) {
	for _, g := range s.guesses {
		if c != nil && s.long == nil && g.index == c.Index {
			g.set(r, why)
		}
	}
}

// settleClocks settles the episodes and the time.
func (s *survey) settleClocks() error {
	if s.rows == 0 {
		return nil
	}
	if s.episode != nil && s.long == nil && s.episode.Values[s.rows-1]*2 > float64(s.rows) && !s.isRun {
		s.episode, s.labels, s.settings.Episode = nil, nil, "" // it numbers the rows
	}
	s.mark(s.episode, episodeRole, "")
	for _, g := range s.guesses {
		s.mark(g.column.Flags, unused, "quality flags")
	}
	numeric := slices.DeleteFunc(slices.Clone(s.guesses), func(g *guess) bool { return g.n == 0 })
	if c := s.times.suspect; c != nil && len(numeric) > 2 && isRegular(c.Values) {
		s.times = timeColumns{main: c}
	}
	for _, c := range s.asked {
		if c.Kind == table.Times {
			s.doubts.Decimal, s.doubts.DateOrder = cmp.Or(s.doubts.Decimal, c.Guess.Decimal), cmp.Or(s.doubts.DateOrder, c.Guess.DateOrder)
			c.Doubt = nil
		}
	}
	s.guessesUnit = true
	if err := s.setClocks(s.times, s.settings); err != nil {
		return err
	}
	if s.times.main != nil && s.time == nil {
		s.settings.Time = noTime
	} else if s.times.main != nil {
		s.settings.Time, s.settings.TimeUnit = s.reference(s.times.main.Index), cmp.Or(s.settings.TimeUnit, s.unit)
		for _, c := range append(s.times.parts, s.times.main, s.times.date) {
			s.mark(c, timeRole, "")
		}
	}
	for _, p := range s.pens {
		s.mark(p.Column, timeRole, "of the values beside it")
		if !p.alike { // naming the first would rule this one out
			s.settings.Time = ""
		}
	}
	if s.long == nil && s.pens == nil && s.newestFirst() {
		s.reverse()
	}
	return nil
}

// tellsApart returns more columns for the tag, if some tag has several series for the same times.
func (s *survey) tellsApart() (tag []string) {
	if s.widerTag() == "" || !slices.ContainsFunc(s.guesses, func(g *guess) bool { _, overlaps := g.track().sort(); return overlaps }) {
		return nil
	}
	return append([]string{s.reference(s.long.Varying[0])}, s.settings.Tag...)
}

// track returns a column's readings in the first episode. With no times, rows are 1 apart.
func (g *guess) track() *track {
	if s := g.from; s.time != nil {
		return s.track(g.column, episodeLabels([]*file{s.file})[0])
	}
	t := new(track)
	for r, v := range g.column.Values {
		t.add(float64(r), v, 0)
	}
	return t
}
