package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
)

// Exception is a rule that an annotation switches off for one object.
type Exception struct {
	Rule      string `json:"rule"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Field     string `json:"field"`
	Reason    string `json:"reason"`
	File      string `json:"file"`
	Line      int    `json:"line"`

	object string
}

func (r *Report) addExceptions(s *facts.Subject, source Source) {
	if s.Workload == nil || s.IsChild() && !s.Exists { // its parent is listed instead
		return
	}
	about := s.Reference()
	for _, e := range s.Exceptions {
		entry := Exception{
			Rule: e.Rule, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name, Field: e.Field, Reason: e.Reason,
			object: Name(about),
		}
		if e.ClaimTemplate != "" {
			entry.object += ", claim template " + phrase.Line(e.ClaimTemplate)
		}
		if source != nil {
			entry.File, entry.Line = source.Position(e.Field)
		}
		r.Exceptions = append(r.Exceptions, entry)
	}
}

func (r *Report) writeExceptions(out io.Writer, style Style) {
	for _, e := range r.Exceptions {
		if e.File != "" {
			fmt.Fprint(out, style.paint(bold, phrase.Line(e.File)+":"+strconv.Itoa(e.Line)+":"), " ")
		}
		fmt.Fprintf(out, "%s [%s] %s\n  %s\n\n",
			style.paint(bold, "ignored"), e.Rule, e.object, cmp.Or(phrase.Line(e.Reason), "No reason is given."))
	}
}
