package object

import (
	"strconv"
	"strings"

	"k8s.io/utils/ptr"
)

// SplitOrdinal splits a StatefulSet's claim name, such as data-runner-3, into
// its prefix "data-runner-" and its ordinal.
func SplitOrdinal(claim string) (prefix string, ordinal int64, ok bool) {
	cut := strings.LastIndexByte(claim, '-') + 1
	ordinal, err := strconv.ParseInt(claim[cut:], 10, 64)
	return claim[:cut], ordinal, cut > 0 && err == nil && strconv.FormatInt(ordinal, 10) == claim[cut:]
}

// ClaimPrefixes returns what a StatefulSet's claims are called before the ordinal, for each template.
func (o *Object) ClaimPrefixes() []string {
	if o.Kind != KindStatefulSet {
		return nil
	}
	prefixes := make([]string, len(o.Spec.ClaimTemplates))
	for i := range prefixes {
		prefixes[i] = o.Spec.ClaimTemplates[i].Metadata.Name + "-" + o.Metadata.Name + "-"
	}
	return prefixes
}

// HasOrdinal reports whether a StatefulSet runs a pod with that ordinal.
func (o *Object) HasOrdinal(ordinal int64) bool {
	start := int64(o.Spec.Ordinals.Start)
	return start <= ordinal && ordinal < start+int64(ptr.Deref(o.Spec.Replicas, 1))
}
