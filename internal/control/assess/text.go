package assess

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Text returns the report for a terminal, with no final newline.
func (r *Report) Text() string {
	var b strings.Builder
	b.WriteString(r.Identification.Text())
	writeTable(&b, r.Table())
	fmt.Fprintf(&b, "\n%s of the rows are novel: unlike those that the model trained on.\n", r.Novel.Percent())
	if r.Feedback && !r.Unidentified() {
		fmt.Fprintln(&b, FeedbackNote)
	}
	if r.Finding != "" {
		fmt.Fprintln(&b, r.Finding)
	}
	return b.String() + r.Verdict
}

// Text returns a model's fitted parameters and its effects, if it has any, each with
// an empty line after it.
func (id Identification) Text() string {
	const most = 40
	b := new(strings.Builder)
	if rows := ParametersTable(id.Parameters); rows != nil {
		fmt.Fprintln(b, ParametersCaption+":")
		writeTable(b, rows)
		fmt.Fprintln(b)
	}
	rows := EffectsTable(id.Effects, most)
	if rows == nil {
		return b.String()
	}
	fmt.Fprintln(b, EffectsCaption+":")
	writeTable(b, rows)
	if left := len(id.Effects) - most; left > 0 {
		fmt.Fprintf(b, "and %d more, which --json lists\n", left)
	}
	return b.String() + "\n"
}

func writeTable(b *strings.Builder, rows [][]string) {
	w := tabwriter.NewWriter(b, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // a Builder cannot fail
}
