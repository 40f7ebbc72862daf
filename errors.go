package wary

import "github.com/wary/wary/internal/base/bad"

// ErrInput matches, under [errors.Is], the errors of all of wary's packages that the
// caller can put right: a wrong setting, argument, observation or file. A plant that
// fails, or a full disk, is not one.
var ErrInput = bad.ErrInput
