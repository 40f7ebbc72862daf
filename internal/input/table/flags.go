package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	goodWord = regexp.MustCompile(`^(?:good.*|g|ok|okay|valid|normal|gut|bon)$`)
	badWord  = regexp.MustCompile(`^(?:bad.*|b|uncertain.*|u|questionable|doubtful|suspect|invalid|error|err|fail.*|fault|timeout|stale|schlecht|mauvais)$`)
)

// opcGood reports whether a flag is one of OPC DA's codes for a good value.
func opcGood(flag string) bool {
	n, err := strconv.ParseFloat(flag, 64)
	if err != nil {
		hex, _ := strconv.ParseUint(flag, 0, 16)
		n = float64(hex)
	}
	return n >= 192 && n <= 219 && n == float64(int(n))
}

// HoldsFlags reports whether a column starts with words or codes that are known
// as quality flags.
func (t *Table) HoldsFlags(column int) bool {
	known, other := 0, 0
	for _, flag := range t.Sample(column) {
		switch word := Fold(flag); {
		case goodWord.MatchString(word), badWord.MatchString(word), opcGood(word):
			known++
		case word != "" && word != "0":
			other++
		}
	}
	return known > 4*other
}

// judgeFlags decides which of a column's Names pass a value. Words speak for
// themselves, as OPC DA's codes do if any is good. Otherwise 0 may mean good or
// bad, so the commonest flag is the good one.
func (t *Table) judgeFlags(c *Column) {
	counts := make([]int, len(c.Names))
	for _, code := range c.Values {
		counts[int(code)]++
	}
	c.good = make([]bool, len(c.Names))
	usual, open, spoken := -1, 0, false
	for code, flag := range c.Names {
		switch word := Fold(flag); {
		case word == "":
			c.good[code] = true
		case goodWord.MatchString(word), opcGood(word):
			c.good[code], spoken = true, true
		case !badWord.MatchString(word) && counts[code] > 0:
			if open++; usual < 0 || counts[code] > counts[usual] {
				usual = code
			}
		}
	}
	if blank := slices.Index(c.Names, ""); blank >= 0 && usual >= 0 && counts[blank] > counts[usual] {
		usual, open = blank, open+1
	}
	if spoken || usual < 0 {
		return
	}
	if c.good[usual] = true; open > 1 {
		t.warnf(`took %s, the commonest flag in %s, for good, and the others for bad; a variable's quality = "none" keeps them all`,
			quote(strings.ToLower(c.Names[usual])), t.Describe(c.Index))
	}
}
