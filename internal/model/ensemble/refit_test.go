package ensemble

import "testing"

func TestARefitIsShortOnlyIfTheNewRowsWereForeseen(t *testing.T) {
	p, d := rotor(t, "learn.updates=default"), spin(1, 1, 400)
	m := refit(t, p, d.WithoutLast(50), nil, Options{AtStep: 350})
	m.training.Updates = 1000
	updates := func() int { return refit(t, p, d, m, Options{AtStep: 400}).training.Updates - m.training.Updates }
	if got := updates(); got != 308/4 {
		t.Errorf("with more of the same rows it made %d updates, want a quarter of 308", got)
	}
	for row := 360; row < 400; row += 2 {
		d.State(0, row)[1] += 0.02
	}
	if got := updates(); got != 308 {
		t.Errorf("with rows that it did not foresee it made %d updates, want 308", got)
	}
}
