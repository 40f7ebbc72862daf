package wary

// Learning says what becomes of refits.
type Learning string
