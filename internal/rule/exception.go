package rule

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

const (
	maxReasonBytes   = 300
	maxBadExceptions = 10
)

// exceptionPlace is a set of annotations that may hold exceptions.
type exceptionPlace struct {
	annotations   object.Annotations
	field         string
	reachesPods   bool
	forClaims     bool
	claimTemplate string
}

func (p exceptionPlace) fieldOf(key string) string { return p.field + "[" + key + "]" }

// exceptionPlaces lists the pod template first, so that its exceptions are the ones reported if there are copies.
func exceptionPlaces(s *facts.Subject) []exceptionPlace {
	var places []exceptionPlace
	if s.HasTemplate() {
		places = append(places, exceptionPlace{annotations: s.Annotations, field: s.AnnotationsField(), reachesPods: true})
	}
	if job := s.Spec.JobTemplate; job != nil {
		places = append(places,
			exceptionPlace{annotations: job.Metadata.Annotations, field: "spec.jobTemplate.metadata.annotations"})
	}
	places = append(places, exceptionPlace{
		annotations: s.Metadata.Annotations, field: "metadata.annotations",
		reachesPods: !s.HasTemplate(), forClaims: s.IsClaim(),
	})
	for i := range s.Spec.ClaimTemplates {
		template := &s.Spec.ClaimTemplates[i].Metadata
		places = append(places, exceptionPlace{
			annotations: template.Annotations, field: claimTemplateField(i) + ".metadata.annotations",
			forClaims: true, claimTemplate: cmp.Or(template.Name, strconv.Itoa(i)),
		})
	}
	return places
}

// ReadExceptions fills in the subject's exceptions, and those that have no effect, which invalid-annotation reports.
// With placeholders set, a value that holds a ${...} is not final yet, and is not judged.
func ReadExceptions(s *facts.Subject, placeholders bool) {
	r := exceptionReader{Subject: s}
	var anyIgnore bool
	var reasonField string
	places := exceptionPlaces(s)
	for _, place := range places {
		if reason, _ := place.annotations.Get(object.IgnoreReasonAnnotation); reason != "" && reasonField == "" {
			r.firstReason, reasonField = reason, place.fieldOf(object.IgnoreReasonAnnotation)
		}
	}
	for _, place := range places {
		value, set := place.annotations[object.IgnoreAnnotation]
		switch anyIgnore = anyIgnore || set; {
		case !set:
		case placeholders && facts.HoldsPlaceholder(value):
			s.MarkPlaceholder(object.IgnoreAnnotation, false)
		default:
			r.read(place)
		}
	}
	if reasonField != "" && !anyIgnore {
		r.BadExceptions = append(r.BadExceptions, facts.BadException{
			Field: reasonField, Message: object.IgnoreReasonAnnotation + " has no effect without " + object.IgnoreAnnotation,
			Remedy: "Name the rules in " + object.IgnoreAnnotation + ", or remove the reason.",
		})
	}
}

type exceptionReader struct {
	*facts.Subject
	firstReason string // for the places that have none of their own
}

func (r *exceptionReader) read(place exceptionPlace) {
	names := place.annotations.Ignored()
	if len(names) == 0 {
		r.reject(place, false, "names no rule", "Name the rules to switch off, with commas, or remove the annotation.")
	}
	for _, name := range names {
		switch named := Named(name); {
		case len(name) > object.MaxIgnoreBytes:
			r.reject(place, true, "is longer than "+phrase.Count(object.MaxIgnoreBytes, "byte"), "Name each rule once.")
		case named == nil:
			r.reject(place, true, "names "+phrase.Quote(name)+", which is not a rule", suggestRule(name))
		case r.ClaimTemplateException(name, place.claimTemplate) == nil:
			r.add(place, named)
		}
	}
}

func suggestRule(name string) string {
	if meant := phrase.Nearest(name, IDs()); meant != "" {
		return "Did you mean " + meant + "?"
	}
	return "Run runnergate explain for the list of rules."
}

func (r *exceptionReader) add(place exceptionPlace, named *Rule) {
	if why, advice := r.whyNoEffect(place, named); why != "" {
		r.reject(place, false, "has no effect on "+named.ID+why, advice)
		return
	}
	reason, _ := place.annotations.Get(object.IgnoreReasonAnnotation)
	r.Exceptions = append(r.Exceptions, facts.Exception{
		Rule: named.ID, Reason: phrase.Truncate(cmp.Or(reason, r.firstReason), maxReasonBytes),
		Field: place.fieldOf(object.IgnoreAnnotation), ClaimTemplate: place.claimTemplate,
	})
}

// whyNoEffect returns the end of a sentence if the rule cannot be switched off in that place.
func (r *exceptionReader) whyNoEffect(place exceptionPlace, named *Rule) (why, advice string) {
	switch {
	case named == ScopeNotGranted:
		return ", since only runnergate's configuration can grant a scope",
			"Remove it from the list. Have the scope granted, or remove " + object.ScopeAnnotation + "."
	case named == VolumeStranded:
		return ", which judges volumes",
			"Remove it from the list, and mark the volume with " + object.AbandonedAnnotation + "."
	case place.forClaims && named != ClaimReuse && named != InvalidAnnotation:
		return ", which does not judge claims", "Set it on the workload instead."
	case named == ClaimReuse && !place.forClaims && len(r.Spec.ClaimTemplates) == 0 && !r.IsChild():
		return " here, since this " + r.Kind + " has no claim templates", "Set it on the claim instead."
	case named == RegistrationToken && !place.reachesPods:
		others := slices.DeleteFunc(r.Annotations.Ignored(), func(name string) bool { return Named(name) == nil })
		value := strings.Join(append(others, named.ID), ",")
		return " here, since the token goes to pods, which have only the pod template's annotations",
			"Move it to " + r.AnnotationsField() + ".\n" + remedy.Annotation(r.Subject, object.IgnoreAnnotation, value)
	}
	return "", ""
}

// reject keeps refusals beyond the limit on warnings, so that warnings cannot hide a misspelt rule.
func (r *exceptionReader) reject(place exceptionPlace, refused bool, what, advice string) {
	if n := len(r.BadExceptions); n < maxBadExceptions || refused && n < 2*maxBadExceptions {
		r.BadExceptions = append(r.BadExceptions, facts.BadException{
			Field: place.fieldOf(object.IgnoreAnnotation), Message: object.IgnoreAnnotation + " " + what,
			Remedy: advice, Refused: refused, OnClaimTemplate: place.claimTemplate != "",
		})
	}
}

// JudgeExcepted is Judge for a rule that an exception switches off. No exception hides a fault in the exceptions.
func (r *Rule) JudgeExcepted(s *facts.Subject, e *facts.Exception) Result {
	if r == InvalidAnnotation && len(s.BadExceptions) > 0 {
		exceptionsOnly := *r
		exceptionsOnly.check = checkExceptions
		result := exceptionsOnly.Judge(s)
		result.Rule = r
		return result
	}
	reason := object.IgnoreAnnotation + " switches it off"
	if e.Reason != "" {
		reason += ": " + phrase.Line(e.Reason)
	}
	return Result{Rule: r, Outcome: Skipped, Reason: reason}
}

// ExceptionIn returns the exception that switches the rule off for a subject, or nil.
func (r *Rule) ExceptionIn(s *facts.Subject) *facts.Exception {
	e := s.Exception(r.ID)
	if e != nil || r != ClaimReuse || len(s.Exceptions) == 0 {
		return e
	}
	for i := range s.Spec.ClaimTemplates { // it is also off if every claim template says so
		if e = s.ClaimTemplateException(r.ID, s.Spec.ClaimTemplates[i].Metadata.Name); e == nil {
			break
		}
	}
	return e
}

// MayReuse reports whether an exception lets the claims of one template take old names.
func MayReuse(s *facts.Subject, claimTemplate string) bool {
	return s.ClaimTemplateException(ClaimReuse.ID, claimTemplate) != nil
}

// IsInherited reports whether a workload's exception to a rule covers its pods and claims.
// registration-token acts on every healthy pod, so looking for its exception would cost each of them a read.
func IsInherited(id string) bool { return id != RegistrationToken.ID }

// Spares reports whether the rule's denial of an update becomes a warning.
func (r *Rule) Spares(change object.Change) bool {
	isMisspelt := func(name string) bool { return Named(name) == nil }
	if r == InvalidAnnotation && slices.ContainsFunc(change.NewlyIgnored, isMisspelt) {
		return false
	}
	return !change.Grows && (!change.Rewrites || r.Spared == UnlessGrown)
}
