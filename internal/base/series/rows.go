package series

// Within returns the transitions that begin at rows first to last of a run's
// record, sharing their storage.
func (d *Data) Within(first, last int) *Data {
	within := &Data{States: d.States, Inputs: d.Inputs}
	for e := range d.Episodes {
		if from, to := d.overlap(e, first, last); from < to {
			within.Episodes = append(within.Episodes, d.Slice(e, from, to))
		}
	}
	return within
}

// Without returns all the other transitions. The last episode still ends at the
// same state, so that it can be added to.
func (d *Data) Without(first, last int) *Data {
	rest := &Data{States: d.States, Inputs: d.Inputs}
	for e, whole := range d.Episodes {
		from, to := d.overlap(e, first, last)
		if from >= to {
			rest.Episodes = append(rest.Episodes, whole)
			continue
		}
		if from > 0 {
			rest.Episodes = append(rest.Episodes, d.Slice(e, 0, from))
		}
		if to < d.Steps(e) || e == len(d.Episodes)-1 {
			rest.Episodes = append(rest.Episodes, d.Slice(e, to, d.Steps(e)))
		}
	}
	return rest
}

func (d *Data) overlap(e, first, last int) (from, to int) {
	row := d.Episodes[e].Row
	if row == 0 {
		return 0, 0
	}
	return max(first-row, 0), min(last+1-row, d.Steps(e))
}
