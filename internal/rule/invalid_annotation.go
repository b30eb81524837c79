package rule

import (
	"errors"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
)

const invalidAnnotationID = "invalid-annotation"

// InvalidAnnotation refuses a runnergate annotation that would silently do nothing.
var InvalidAnnotation = &Rule{
	ID:      invalidAnnotationID,
	Action:  Deny,
	Stage:   PodCreation,
	Needs:   facts.Values,
	Uses:    facts.Config,
	Summary: "A runnergate annotation is misspelt, has a bad value, or is in the wrong place.",
	Why: `An annotation that runnergate cannot use would leave the runner without its token and unchecked, and nothing
would say so. Only the pod template's annotations reach the pods, so one set on the workload or a CronJob's job
template alone has no effect. On a claim, runnergate.io/abandoned takes a volume's name, and "true" there only draws a
warning. A misspelt rule in runnergate.io/ignore is refused, and an exception that can have no effect where it is draws
a warning. Ignoring this rule hides neither.`,
	Example: `kind: Deployment
metadata:
  annotations:
    runnergate.io/scope: acme/widgets   # belongs under spec.template.metadata`,
	Fix:   "Correct the key or the value, or move the annotation to the pod template, as the message says.",
	check: checkAnnotations,
}

var knownAnnotations = append(slices.Clone(object.PodAnnotations),
	object.AbandonedAnnotation, object.IgnoreAnnotation, object.IgnoreReasonAnnotation)

// annotationFindings collects what is wrong with one object's annotations.
type annotationFindings struct {
	*facts.Subject
	found []Finding
}

func (a *annotationFindings) add(action Action, field, key, message, advice string) {
	a.found = append(a.found, Finding{Action: action, Field: field + "[" + key + "]", Message: message, Remedy: advice})
}

func checkAnnotations(s *facts.Subject) []Finding {
	a := annotationFindings{Subject: s, found: checkExceptions(s)}
	a.unknownKeys(s.Metadata.Annotations, "metadata.annotations")
	if s.HasTemplate() {
		a.unknownKeys(s.Annotations, s.AnnotationsField())
		a.misplacedKeys(s.Metadata.Annotations, "metadata.annotations", s.Kind)
		if job := s.Spec.JobTemplate; job != nil {
			a.unknownKeys(job.Metadata.Annotations, "spec.jobTemplate.metadata.annotations")
			a.misplacedKeys(job.Metadata.Annotations, "spec.jobTemplate.metadata.annotations", "job template")
		}
	}
	for i := range s.Spec.ClaimTemplates {
		template := &s.Spec.ClaimTemplates[i].Metadata
		if s.ClaimTemplateException(invalidAnnotationID, template.Name) == nil {
			a.abandonsNothing(template.Annotations, claimTemplateField(i)+".metadata.annotations")
		}
	}
	if s.IsClaim() {
		a.abandonsNothing(s.Metadata.Annotations, "metadata.annotations")
	} else {
		a.badValues()
	}
	return a.found
}

func checkExceptions(s *facts.Subject) (findings []Finding) {
	for _, bad := range s.BadExceptions {
		f := Finding{Action: Warn, Field: bad.Field, Message: bad.Message, Remedy: bad.Remedy}
		// A live StatefulSet's claim templates cannot be corrected, so a refusal would block its updates for good.
		if bad.Refused && (!s.Exists || !bad.OnClaimTemplate) {
			f.Action = Deny
		}
		findings = append(findings, f)
	}
	return findings
}

func (a *annotationFindings) unknownKeys(annotations object.Annotations, field string) {
	var unknown []string
	for key := range annotations {
		if object.MeantForUs(key) && !slices.Contains(knownAnnotations, key) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	for _, key := range unknown {
		advice := "Remove it, or use one of " + phrase.List(knownAnnotations) + "."
		if strings.HasSuffix(key, "/mode") {
			advice = "Remove it: the mode is a label on the namespace."
		} else if meant := phrase.Nearest(key, knownAnnotations); meant != "" {
			advice = "Did you mean " + meant + "?"
		}
		a.add(Deny, field, key, phrase.Quote(key)+" is not an annotation that runnergate knows", advice)
	}
}

// misplacedKeys accepts a copy, since kustomize and Helm often annotate both places.
func (a *annotationFindings) misplacedKeys(annotations object.Annotations, field, holder string) {
	for _, key := range object.PodAnnotations {
		value, onHolder := annotations.Get(key)
		switch effective, onTemplate := a.Annotations.Get(key); {
		case !onHolder, onTemplate && strings.EqualFold(value, effective), key == object.ForgeAnnotation && a.Flavor.IsARC():
		case onTemplate:
			a.add(Warn, field, key,
				key+" on the "+holder+" differs from the one on its pod template, and only the template's counts",
				"Change it in "+a.AnnotationsField()+", or remove it from the "+holder+".")
		default:
			advice := "Move it to " + a.AnnotationsField() + "."
			if !strings.Contains(value, "://") { // a URL may hold a password
				advice += "\n" + remedy.Annotation(a.Subject, key, value)
			}
			a.add(Deny, field, key,
				key+" is set on the "+holder+" and not on its pod template, so its pods never see it", advice)
		}
	}
}

// abandonsNothing only warns, since claim-reuse refuses the claim if a volume is in its way.
func (a *annotationFindings) abandonsNothing(claim object.Annotations, field string) {
	const key = object.AbandonedAnnotation
	if value, _ := claim.Get(key); strings.EqualFold(value, "true") {
		a.add(Warn, field, key, key+` takes the volume's name on a claim, so "true" has no effect`,
			"Give the name of the volume to leave behind, or remove the annotation.")
	}
}

func (a *annotationFindings) badValues() {
	bad := func(action Action, key, what, advice string) {
		if _, set := a.Annotations[key]; set && !a.IsUnfilled(key) {
			a.add(action, a.AnnotationsField(), key, key+" "+what, advice)
		}
	}
	// A URL on an unknown forge may have any path, and forge-unknown reports it.
	if b := &a.Binding; b.Malformed != nil && !b.IsUnknownURL() {
		bad(Deny, object.ScopeAnnotation, "is not a scope: "+b.Malformed.Error(),
			"Write OWNER/REPO, OWNER, @instance or enterprises/NAME, or the full URL of one of these.")
	}
	if name, _ := a.Annotations.Get(object.ForgeAnnotation); name == "" {
		bad(Deny, object.ForgeAnnotation, "is empty", "Give the name of a configured forge, or remove the annotation.")
	}
	if err := a.Registration.Invalid; err != nil {
		bad(Deny, object.TokenEnvAnnotation, err.Error(),
			"Name the container that registers and the variable that it reads, such as runner/RUNNER_TOKEN.")
	} else if meant := a.likelierVariable(); meant != "" {
		bad(Warn, object.TokenEnvAnnotation, "names a variable that the container does not set",
			"Did you mean "+phrase.Quote(meant)+"?")
	}
	if _, set := a.Annotations[object.StateFileAnnotation]; !set {
		return
	}
	switch _, err := a.AnnotatedStateMount(); {
	case errors.Is(err, facts.ErrWindows):
		bad(Warn, object.StateFileAnnotation, err.Error(), "Remove the annotation.")
	case errors.Is(err, facts.ErrUnsureOfTokens):
		bad(Warn, object.StateFileAnnotation, err.Error(), "Add that annotation, or remove this one.")
	case err != nil:
		bad(Deny, object.StateFileAnnotation, err.Error(),
			"Give the path of .runner on a volume, such as /data/.runner, or remove the annotation.")
	case a.Absent&facts.Config == 0 && a.Config.PreflightImage == "":
		bad(Warn, object.StateFileAnnotation, "has no effect", "Set preflightImage in runnergate's configuration.")
	}
}

// likelierVariable returns a variable of the container that token-env seems to misspell, or "".
func (a *annotationFindings) likelierVariable() string {
	slot := a.Registration.Slot
	if _, named := a.Annotations[object.TokenEnvAnnotation]; !named || !slot.Found() || slot.EnvIndex(slot.Env) >= 0 {
		return ""
	}
	for _, other := range a.Candidates() {
		if other.Container == slot.Container && phrase.Nearest(slot.Env, []string{strings.ToLower(other.Env)}) != "" {
			return other.String()
		}
	}
	return ""
}
