package logs

import (
	"slices"
	"strings"

	"github.com/wary/wary/internal/input/table"
)

// noQuality, as a variable's quality, keeps its values whatever their flags.
const noQuality = "none"

var (
	qualityWords = []string{"quality", "qual", "qc", "questionable", "qualität", "qualité"}
	flagWords    = append([]string{"status", "statuscode", "flag", "flags"}, qualityWords...)
)

func hasWord(h table.Heading, list []string) bool {
	return slices.ContainsFunc(words(h.Stem), func(w string) bool { return slices.Contains(list, w) })
}

func isFlagName(h table.Heading) bool { return hasWord(h, flagWords) }

// subject returns what a heading is about: "TI 7" for "TI-7 Value" and for "TI-7 Quality".
func subject(h table.Heading) string {
	return strings.Join(slices.DeleteFunc(words(strings.TrimSuffix(h.Stem, " ValueY")), func(w string) bool {
		return slices.Contains(flagWords, w) || slices.Contains(timeWords, w) || w == "value" || w == "code" || w == "opc"
	}), " ")
}

// askFlags asks for the quality flags of a column of values, if it has any.
func (f *file) askFlags(column int, quality string) (*table.Column, error) {
	i := -1
	switch {
	case quality == noQuality || f.isRun:
	case quality != "":
		var err error
		if i, err = f.need("quality", quality); err != nil {
			return nil, err
		}
	default:
		i = f.guessFlags(column)
	}
	if i < 0 {
		return nil, nil
	}
	return f.ask(table.Column{Index: i, Kind: table.Names}), nil
}

// guessFlags returns the column of flags that is named for a column of values, or
// stands after it; or -1. A lone one after all the values is for all of them.
func (f *file) guessFlags(column int) int {
	headings := f.table.Headings
	if f.flags == nil {
		f.flags = []int{}
		for i, h := range headings {
			if isFlagName(h) && (f.table.HoldsFlags(i) || hasWord(h, qualityWords) && f.distinct(i) <= 4) {
				f.flags = append(f.flags, i)
			}
		}
	}
	doubtful := -1
	for _, i := range f.flags {
		about := subject(headings[i])
		bare := strings.Trim(about, " 0123456789") == "" && hasWord(headings[i], qualityWords)
		last := len(f.flags) == 1 && !slices.ContainsFunc(headings[i+1:], func(h table.Heading) bool { return h.Form == table.Number })
		switch {
		case i == column:
		case f.long == nil && (about == "" || about != subject(headings[column])) && !(bare && (i == column+1 || last)):
		case f.table.HoldsFlags(i):
			return i
		case doubtful < 0:
			doubtful = i
		}
	}
	if doubtful >= 0 && f.long == nil {
		f.warnf("%s may hold quality flags, which count only if a variable's quality names the column", f.table.Describe(doubtful))
		return -1
	}
	return doubtful
}
