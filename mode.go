package wary

// A Mode says who moves an action.
type Mode string

// The modes of an action.
const (
	Advise Mode = "advise" // another controller does; wary learns from that, and says what it would do
	Auto   Mode = "auto"   // wary does
)
