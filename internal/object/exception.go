package object

import (
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
)

// The annotations that switch rules off for one workload or claim.
const (
	IgnoreAnnotation       = "runnergate.io/ignore"
	IgnoreReasonAnnotation = "runnergate.io/ignore-reason"
)

// MaxIgnoreBytes is the longest list of rules that is read. It has room for every rule.
const MaxIgnoreBytes = 1024

// Ignored returns the distinct names in the ignore annotation, in lower case.
// A value that is too long counts as one name, which no rule has.
func (a Annotations) Ignored() []string {
	value := a[IgnoreAnnotation]
	if len(value) > MaxIgnoreBytes {
		return []string{value}
	}
	names := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	slices.Sort(names)
	return slices.Compact(names)
}

func isExceptionKey(key string) bool { return key == IgnoreAnnotation || key == IgnoreReasonAnnotation }

// annotated is an object or template of which only the annotations are decoded.
type annotated struct {
	Metadata struct {
		Annotations Annotations `json:"annotations"`
	} `json:"metadata"`
}

// ignored returns the names that the object and its job and pod templates ignore.
func (v *version) ignored() []string {
	var job, pod annotated
	if v.Spec.JobTemplate != nil {
		job.Metadata = v.Spec.JobTemplate.Metadata
	}
	_ = json.Unmarshal(v.template(), &pod) // a kind may have no pod template
	return slices.Concat(
		v.Metadata.Annotations.Ignored(), job.Metadata.Annotations.Ignored(), pod.Metadata.Annotations.Ignored())
}

// newlyIgnored returns the names that only the updated version ignores, or nil.
func newlyIgnored(old, updated *version) (names []string) {
	before := old.ignored()
	for _, name := range updated.ignored() {
		if !slices.Contains(before, name) {
			names = append(names, name)
		}
	}
	return names
}
