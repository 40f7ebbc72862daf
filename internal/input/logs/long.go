package logs

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wary/wary/internal/base/bad"
	"github.com/wary/wary/internal/input/table"
	"github.com/wary/wary/problem"
)

var (
	valueName = regexp.MustCompile(`^(?:(?:tag|raw|numeric|float|double|num|sensor|measured)?val(?:ue)?y?|v|reading|(?:mess)?wert|valeur|valor|valore|waarde|state)$`)
	unitName  = regexp.MustCompile(`^(?:eng(?:ineering)?)?(?:units?|uom|eu|einheit)$|^unitofmeasure(?:ment)?$`)

	// tagNames are the headings of a column of tags, the surest first.
	tagNames = []*regexp.Regexp{
		regexp.MustCompile(`^(?:(?:tag|variable|var|signal|point|item|metric|parameter|field|attribute)(?:name|path)?|entityid|nodeid|topic)$`),
		regexp.MustCompile(`^(?:(?:sensor|channel|series|measurement)(?:name)?|name|key|path)$`),
		regexp.MustCompile(`^(?:tag|variable|signal|point|item|metric|sensor|channel|series)(?:id|index|no|number)$`),
	}
)

func isValueName(h table.Heading) bool { return valueName.MatchString(table.Fold(h.Stem)) }

// findLong returns how to read the file if it has a row for each tag and time, and else nil.
func (f *file) findLong(s problem.Log) (*table.Long, error) {
	l := &table.Long{Value: -1, Unit: -1}
	for _, name := range s.Tag {
		i, err := f.need("log.tag", name)
		if err != nil {
			return nil, err
		}
		l.Tag = append(l.Tag, i)
	}
	if s.Value != "" {
		var err error
		if l.Value, err = f.need("log.value", s.Value); err != nil {
			return nil, err
		}
	}
	time, _ := f.table.Find(s.Time)
	episode, _ := f.table.Find(s.Episode)
	var texts, numbers []int
	timed := time >= 0
	for i, h := range f.table.Headings {
		switch {
		case i == l.Value || slices.Contains(l.Tag, i) || i == time || i == episode || isFlagName(h) && !isValueName(h):
		case timeLikeness(h) > 2 || h.Form == table.Date:
			timed = true
		case unitName.MatchString(table.Fold(h.Stem)) && h.Form != table.Number:
			l.Unit = i
		case h.Form == table.Number || isValueName(h):
			numbers = append(numbers, i)
		case h.Form == table.Text:
			texts = append(texts, i)
		}
	}
	if l.Tag == nil {
		if l.Tag = f.guessTag(texts, numbers); l.Tag == nil || !timed && s.Value == "" {
			return nil, nil
		}
	}
	isTag := func(i int) bool { return slices.Contains(l.Tag, i) }
	l.Others = slices.DeleteFunc(texts, isTag)
	if l.Value < 0 {
		l.Value = f.guessValue(slices.DeleteFunc(numbers, isTag), l.Tag, s.Tag != nil)
	}
	switch {
	case l.Value >= 0:
		return l, nil
	case s.Tag != nil:
		return nil, bad.Input("%s: log.tag names the tags, but it is unclear which column holds their values; set log.value", f.path)
	}
	return nil, nil
}

// guessTag returns the column that is named like one of tags, or else the text that varies most.
func (f *file) guessTag(texts, numbers []int) []int {
	for rank, name := range tagNames {
		for _, i := range slices.Concat(texts, numbers) {
			if h := f.table.Headings[i]; name.MatchString(table.Fold(h.Stem)) && (h.Form == table.Text || rank > 0 && slices.ContainsFunc(f.table.Headings, isValueName)) {
				return []int{i}
			}
		}
	}
	if texts == nil {
		return nil
	}
	return []int{slices.MaxFunc(texts, func(a, b int) int { return f.distinct(a) - f.distinct(b) })}
}

// guessValue returns the one column of numbers that is more than a tag's number, or -1.
func (f *file) guessValue(numbers, tag []int, isLong bool) int {
	if len(numbers) == 1 {
		return numbers[0]
	}
	tags := f.distinct(tag...)
	varying := slices.DeleteFunc(slices.Clone(numbers), func(i int) bool { return f.distinct(append(tag[:len(tag):len(tag)], i)...) == tags })
	named := slices.DeleteFunc(slices.Clone(numbers), func(i int) bool {
		return !isValueName(f.table.Headings[i]) || len(f.table.Headings[i].Stem) == 1
	})
	namedTag := slices.ContainsFunc(tagNames, func(name *regexp.Regexp) bool { return name.MatchString(table.Fold(f.table.Headings[tag[0]].Stem)) })
	switch {
	case len(named) == 1 && (isLong || namedTag):
		return named[0]
	case len(varying) == 1 && (isLong || namedTag || f.interleaved(tag[0])):
		return varying[0]
	}
	return -1
}

// distinct counts the different contents of some columns in the first rows.
func (f *file) distinct(columns ...int) int {
	keys := f.table.Sample(columns[0])
	for _, c := range columns[1:] {
		for r, cell := range f.table.Sample(c) {
			keys[r] += "\x00" + cell
		}
	}
	slices.Sort(keys)
	return len(slices.Compact(keys))
}

// interleaved reports whether a column changes in most of the first rows, and keeps coming back to its values.
func (f *file) interleaved(column int) bool {
	cells := f.table.Sample(column)
	rows := len(cells)
	return 2*len(slices.Compact(cells)) > rows && 4*f.distinct(column) <= rows
}

// warnOfNamesakes warns of a tag that may be the given one, typed in another way.
func (f *file) warnOfNamesakes(tag int) {
	tags := f.long.Tags
	for i, h := range tags.Headings {
		if i != tag && f.long.Series[i] != nil && table.Fold(h.Name) == table.Fold(tags.Headings[tag].Name) {
			f.warnf("%s and %s count as two; if they are one, spell them alike", tags.Describe(min(i, tag)), tags.Describe(max(i, tag)))
		}
	}
}

// widerTag returns the setting that would add to the tag the columns that vary within one, or "".
func (f *file) widerTag() string {
	if f.long == nil || f.long.Varying == nil {
		return ""
	}
	var names []string
	for _, i := range slices.Concat(f.long.Varying, f.long.Tag) {
		names = append(names, strconv.Quote(f.reference(i)))
	}
	return fmt.Sprintf("log.tag = [%s]", strings.Join(names, ", "))
}
