package object

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The annotations that runnergate reads.
const (
	ScopeAnnotation     = "runnergate.io/scope"
	ForgeAnnotation     = "runnergate.io/forge"
	TokenEnvAnnotation  = "runnergate.io/token-env"
	StateFileAnnotation = "runnergate.io/state-file"
	AbandonedAnnotation = "runnergate.io/abandoned"
)

// Other tools' annotations that it reads.
const (
	ARCTokenExpiryAnnotation = "actions-runner-controller/token-expires-at"
	ArgoTrackingAnnotation   = "argocd.argoproj.io/tracking-id"
	HelmReleaseAnnotation    = "meta.helm.sh/release-name"
)

// PodAnnotations are those that runnergate reads from pods.
var PodAnnotations = []string{ScopeAnnotation, ForgeAnnotation, TokenEnvAnnotation, StateFileAnnotation}

// Annotations holds those above, and any that looks meant for runnergate.
type Annotations map[string]string

// UnmarshalJSONFrom skips all others. They often include a whole copy of the
// object, which would cost more to unescape than the rest does to decode.
func (a *Annotations) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	open, err := decoder.ReadToken()
	if err != nil || open.Kind() == 'n' {
		return err
	}
	if open.Kind() != '{' {
		return errors.New("annotations must be a mapping")
	}
	for decoder.PeekKind() != '}' {
		if err := a.readMember(decoder); err != nil {
			return err
		}
	}
	_, err = decoder.ReadToken()
	return err
}

func (a *Annotations) readMember(decoder *jsontext.Decoder) error {
	name, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	key := name.String()
	if !MeantForUs(key) &&
		key != ARCTokenExpiryAnnotation && key != ArgoTrackingAnnotation && key != HelmReleaseAnnotation {
		return decoder.SkipValue()
	}
	var value string
	if err := json.UnmarshalDecode(decoder, &value); err != nil {
		return err
	}
	if *a == nil {
		*a = Annotations{}
	}
	(*a)[key] = value
	return nil
}

// MeantForUs reports whether a key's prefix is runnergate's, or a likely misspelling of it.
func MeantForUs(key string) bool {
	prefix, _, found := strings.Cut(key, "/")
	name, _, _ := strings.Cut(strings.ToLower(prefix), ".")
	return found && len(prefix) <= len("runner-gate.com") && (name == "runnergate" ||
		name == "runner-gate" || name == "runnergates" || name == "runergate" || name == "runnergat")
}

// Get returns a value without stray spaces.
func (a Annotations) Get(key string) (value string, ok bool) {
	value, ok = a[key]
	return strings.TrimSpace(value), ok
}
