// Package report puts findings into words and formats: denials, warnings, text, JSON and SARIF.
package report

import (
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/event"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/rule"
)

const (
	maxListed       = 50
	maxWarningBytes = 512 // the API server passes 4096 for all warnings together
)

// Flux with force on deletes an object whose refusal calls anything immutable.
// Empty quotes break the word, and keep a command that holds it working.
var immutable = regexp.MustCompile(`(?i)(immu)(table)`)

// Denial explains a refusal to someone who has never heard of runnergate.
func Denial(findings []rule.Finding) string {
	var refusals []rule.Finding
	for _, f := range findings {
		if f.Action == rule.Deny {
			refusals = append(refusals, f)
		}
	}
	var text strings.Builder
	text.WriteString("runnergate, which guards this cluster's CI runners, refused " + Name(refusals[0].Object) + ":\n")
	for _, f := range refusals[:min(len(refusals), maxListed)] {
		text.WriteString("\n[" + f.Rule + "] " + phrase.Line(f.Field) + "\n" + body(f) + "\n")
	}
	if more := len(refusals) - maxListed; more > 0 {
		text.WriteString("\nand " + strconv.Itoa(more) + " more\n")
	}
	return immutable.ReplaceAllString(strings.TrimSuffix(text.String(), "\n"), "$1''$2")
}

// body is a finding's message and remedy, indented.
func body(f rule.Finding) string {
	text := "  " + sentence(f.Message)
	for line := range strings.SplitSeq(f.Remedy, "\n") {
		text += "\n  " + phrase.Line(line)
	}
	return text
}

// sentence capitalises a message, unless it opens with an annotation's key.
func sentence(message string) string {
	message = phrase.Line(message)
	first, _, _ := strings.Cut(message, " ")
	if first != "" && 'a' <= first[0] && first[0] <= 'z' && !strings.Contains(first, "/") {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	return message + "."
}

// Warning is a finding as one line that starts with its rule ID.
func Warning(f rule.Finding, audit bool) string {
	return phrase.Truncate(f.Rule+": "+Note(f, audit), maxWarningBytes)
}

// Note says on one line what happened to the object, why, and what to do.
func Note(f rule.Finding, audit bool) string {
	var outcome string
	switch {
	case f.Action == rule.Deny && audit:
		outcome = " would be refused (audit mode)"
	case f.Action == rule.Deny:
		outcome = " was refused"
	case f.Action == rule.Mutate && audit:
		outcome = " would be " + rule.Named(f.Rule).Effect + " (audit mode)"
	case f.Action == rule.Mutate:
		outcome = " was " + rule.Named(f.Rule).Effect
	}
	return Name(f.Object) + outcome + ": " + Brief(f)
}

// EventNote is a live finding with its whole remedy if that fits: a command that was cut short could do harm.
func EventNote(f rule.Finding) string {
	if f.Action == rule.Deny { // this comes first, so that it is never cut off
		f.Message = "a new object like this would be refused in an enforce namespace: " + f.Message
	}
	whole := strings.TrimPrefix(strings.ReplaceAll(body(f), "\n  ", "\n"), "  ")
	if len(f.Rule+": "+whole) <= event.MaxNoteBytes {
		return whole
	}
	return Brief(f) + " For the commands, run runnergate scan."
}

// Brief is a finding's message and the first line of its remedy.
func Brief(f rule.Finding) string {
	remedy, _, _ := strings.Cut(f.Remedy, "\n")
	return phrase.Line(f.Message + ". " + remedy)
}

// Name returns "Kind namespace/name".
func Name(object corev1.ObjectReference) string {
	if object.Namespace == "" {
		return phrase.Line(object.Kind + " " + object.Name)
	}
	return phrase.Line(object.Kind + " " + object.Namespace + "/" + object.Name)
}
