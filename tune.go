package wary

import "github.com/wary/wary/problem"

// Problem returns the complete problem that is in force, which must not be changed.
func (a *Agent) Problem() *problem.Problem { return a.problem }
