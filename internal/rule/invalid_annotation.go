package rule

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/runner"
)

// InvalidAnnotation refuses a runnergate annotation that would silently do nothing.
var InvalidAnnotation = &Rule{
	ID:      "invalid-annotation",
	Action:  Deny,
	Summary: "A runnergate annotation is misspelt, has a bad value, or is in the wrong place.",
	Why: "An annotation that runnergate cannot use would leave the runner without its token and unchecked, and nothing would say so. " +
		"Only the pod template's annotations reach the pods, so one set on the workload or a CronJob's job template alone has no effect. " +
		"On a claim, runnergate.io/abandoned takes a volume's name, and \"true\" there only draws a warning.",
	Example: `kind: Deployment
metadata:
  annotations:
    runnergate.io/scope: acme/widgets   # belongs under spec.template.metadata`,
	Fix:   "Correct the key or the value, or move the annotation to the pod template, as the message says.",
	check: checkAnnotations,
}

var podAnnotations = []string{
	runner.ScopeAnnotation, runner.ForgeAnnotation, runner.TokenEnvAnnotation, runner.StateFileAnnotation,
}

// IsPodAnnotation reports whether a key is one that runnergate reads from pods.
func IsPodAnnotation(key string) bool { return slices.Contains(podAnnotations, key) }

var allAnnotations = append(slices.Clone(podAnnotations), runner.AbandonedAnnotation)

func checkAnnotations(s *Subject) []Finding {
	findings := unknownKeys(s.Metadata.Annotations, "metadata.annotations")
	if s.HasTemplate() {
		findings = append(findings, unknownKeys(s.Annotations, s.AnnotationsField())...)
		findings = append(findings, misplacedKeys(s, s.Metadata.Annotations, "metadata.annotations", s.Kind)...)
	}
	if job := s.Spec.JobTemplate; job != nil && s.HasTemplate() {
		const field = "spec.jobTemplate.metadata.annotations"
		findings = append(findings, unknownKeys(job.Metadata.Annotations, field)...)
		findings = append(findings, misplacedKeys(s, job.Metadata.Annotations, field, "job template")...)
	}
	if s.IsClaim() {
		findings = append(findings, abandonsNothing(s.Metadata.Annotations, "")...)
	}
	for i := range s.Spec.ClaimTemplates {
		findings = append(findings, abandonsNothing(s.Spec.ClaimTemplates[i].Metadata.Annotations, claimTemplateField(i)+".")...)
	}
	if s.Type != nil {
		findings = append(findings, badValues(s)...)
	}
	return findings
}

func unknownKeys(annotations runner.Annotations, field string) []Finding {
	var unknown []string
	for key := range maps.Keys(annotations) {
		if runner.MeantForUs(key) && !slices.Contains(allAnnotations, key) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	var findings []Finding
	for _, key := range unknown {
		remedy := "Remove it, or use one of " + list(allAnnotations) + "."
		if strings.HasSuffix(key, "/mode") {
			remedy = "Remove it: the mode is a label on the namespace."
		} else if meant := Nearest(key, allAnnotations); meant != "" {
			remedy = "Did you mean " + meant + "?"
		}
		findings = append(findings, Finding{
			Field:   field + "[" + key + "]",
			Message: quote(key) + " is not an annotation that runnergate knows",
			Remedy:  remedy,
		})
	}
	return findings
}

// misplacedKeys lets a copy pass: kustomize and Helm often annotate both places.
func misplacedKeys(s *Subject, annotations runner.Annotations, field, holder string) []Finding {
	var findings []Finding
	for _, key := range podAnnotations {
		value, onHolder := annotations.Get(key)
		effective, onTemplate := s.Annotations.Get(key)
		if !onHolder || onTemplate && strings.EqualFold(value, effective) || key == runner.ForgeAnnotation && s.Flavor.IsARC() {
			continue
		}
		if onTemplate {
			findings = append(findings, Finding{
				Action:  Warn,
				Field:   field + "[" + key + "]",
				Message: key + " on the " + holder + " differs from the one on its pod template, and only the template's counts",
				Remedy:  "Change it in " + s.AnnotationsField() + ", or remove it from the " + holder + ".",
			})
			continue
		}
		remedy := "Move it to " + s.AnnotationsField() + "."
		if !strings.Contains(value, "://") { // a URL may hold a password
			remedy = lines(remedy, annotationYAML(s, key, value))
		}
		findings = append(findings, Finding{
			Field:   field + "[" + key + "]",
			Message: key + " is set on the " + holder + " and not on its pod template, so its pods never see it",
			Remedy:  remedy,
		})
	}
	return findings
}

// abandonsNothing only warns: claim-reuse refuses the claim if a volume is in its way.
func abandonsNothing(claim runner.Annotations, path string) []Finding {
	if value, _ := claim.Get(runner.AbandonedAnnotation); !strings.EqualFold(value, "true") {
		return nil
	}
	return []Finding{{
		Action:  Warn,
		Field:   path + "metadata.annotations[" + runner.AbandonedAnnotation + "]",
		Message: runner.AbandonedAnnotation + ` takes the volume's name on a claim, so "true" has no effect`,
		Remedy:  "Give the name of the volume to leave behind, or remove the annotation.",
	}}
}

func badValues(s *Subject) []Finding {
	var findings []Finding
	bad := func(key, what, remedy string) {
		findings = append(findings, Finding{Field: s.AnnotationField(key), Message: key + " " + what, Remedy: remedy})
	}
	// A URL on an unknown forge may have any path: that is forge-unknown's to report.
	if b := &s.Binding; b.Declared && b.unreadable != nil && !s.scopeIsForeignURL() {
		bad(runner.ScopeAnnotation, "is not a scope: "+b.unreadable.Error(),
			"Write OWNER/REPO, OWNER, @instance or enterprises/NAME, or the full URL of one of these.")
	}
	if name, set := s.Annotations.Get(runner.ForgeAnnotation); set && name == "" {
		bad(runner.ForgeAnnotation, "is empty", "Give the name of a configured forge, or remove the annotation.")
	}
	if err := s.Registration.Invalid; err != nil {
		bad(runner.TokenEnvAnnotation, err.Error(), "Name the container that registers and the variable that it reads, such as runner/RUNNER_TOKEN.")
	}
	if meant := likelierVariable(s); meant != "" {
		bad(runner.TokenEnvAnnotation, "names a variable that the container does not set", "Did you mean "+quote(meant)+"?")
		findings[len(findings)-1].Action = Warn
	}
	if _, set := s.Annotations[runner.StateFileAnnotation]; set {
		if _, err := annotatedStateVolume(s); errors.Is(err, errWindows) {
			bad(runner.StateFileAnnotation, err.Error(), "Remove the annotation.")
			findings[len(findings)-1].Action = Warn
		} else if err != nil {
			bad(runner.StateFileAnnotation, err.Error(), "Give the path of .runner on a volume, such as /data/.runner, or remove the annotation.")
		} else if s.Absent&Config == 0 && s.Preflight.Image == "" {
			bad(runner.StateFileAnnotation, "has no effect", "Set preflightImage in runnergate's configuration.")
			findings[len(findings)-1].Action = Warn
		}
	}
	return findings
}

// likelierVariable returns a variable of the container that token-env seems to misspell, or "".
func likelierVariable(s *Subject) string {
	slot := s.Registration.Slot
	if _, named := s.Annotations[runner.TokenEnvAnnotation]; !named || !slot.Found() || slot.EnvIndex(slot.Env) >= 0 {
		return ""
	}
	for _, candidate := range s.Candidates() {
		if candidate.Container == slot.Container && Nearest(slot.Env, []string{strings.ToLower(candidate.Env)}) != "" {
			return candidate.String()
		}
	}
	return ""
}

func (s *Subject) scopeIsForeignURL() bool {
	p := s.Binding.noForge
	return p != nil && p.field == s.Binding.Field && !p.address.IsZero()
}
