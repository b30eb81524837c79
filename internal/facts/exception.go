package facts

import "slices"

// Exception is one name in a runnergate.io/ignore annotation.
type Exception struct {
	Rule   string
	Reason string // may be empty
	Field  string // the annotation's path
	// ClaimTemplate is set if the exception is for the claims of that template alone.
	ClaimTemplate string
}

// BadException is an exception that has no effect.
type BadException struct {
	Field, Message, Remedy string
	Refused                bool // otherwise it draws a warning
	OnClaimTemplate        bool
}

// Exception returns the exception that switches a rule off for the whole subject, or nil.
func (s *Subject) Exception(rule string) *Exception { return s.ClaimTemplateException(rule, "") }

// ClaimTemplateException returns the exception that is on one of a StatefulSet's claim templates, or nil.
func (s *Subject) ClaimTemplateException(rule, template string) *Exception {
	i := slices.IndexFunc(s.Exceptions, func(e Exception) bool { return e.Rule == rule && e.ClaimTemplate == template })
	if i < 0 {
		return nil
	}
	return &s.Exceptions[i]
}
