package adopt

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/source/installed"
)

// place keeps the scope that the scan found only if the evidence is beyond doubt.
func (a *Adopter) place(ctx context.Context, w *workload) {
	b := &w.Binding
	if !b.Granted {
		w.unplaced = w.whyUnbound()
		return
	}
	connected := slices.ContainsFunc(w.Pods, func(p *facts.Pod) bool { return p.ForgeStatus.Connected() })
	token := func() comparison { return a.compareToken(ctx, w.files, w.detailed.Registration.Slot, b.Target()) }
	onlyByRecord := b.Learned || w.Written.Polled && !b.Declared
	alias := unknownAddress(w.detailed, a.Setup.Config)
	switch {
	case !w.Elsewhere.IsZero():
		w.unplaced = "it names " + b.Scope.String() + ", but is registered with " + w.Elsewhere.Describe()
	case onlyByRecord && !connected && token() != sameToken:
		w.unplaced = "it may be registered with " + b.Describe() + ", but no record there shows it connected"
	case onlyByRecord && !w.hasGeneratedName() && token() == otherToken:
		w.unplaced = "a record in " + b.Describe() + " has its name, but may be another runner's, as its token is not " +
			"that scope's; if the token was only reset since, add " + object.ScopeAnnotation + " yourself"
	case w.ScopeIsOverridable() && w.detailed.Written.Text != w.Written.Text && !connected:
		w.unplaced = "it names " + b.Scope.String() + ", but its envFrom may select another scope"
	// An alias sends the forge's tokens to that address, and a runner on another forge may have the same name.
	case alias != "" && (!connected || !w.hasGeneratedName() || !a.isService(ctx, alias)) && token() != sameToken:
		w.unplaced = "nothing proves that " + phrase.Quote(w.detailed.Forge.Address.String()) + " is forge " +
			b.Forge.Name + "; if it is, add it to that forge's aliases"
	default:
		if w.target, w.alias = b.Target(), alias; alias != "" {
			w.notes = append(w.notes, "Its address "+phrase.Quote(w.detailed.Forge.Address.String())+
				" needs to be an alias of that forge in the chart's values. It then matches both http and https.")
		}
	}
}

// randomSuffix is what Kubernetes adds to a generated name.
var randomSuffix = regexp.MustCompile(`-[^aeiou-]{5}$`)

// hasGeneratedName reports whether the runner is registered under a name with a random suffix, which no other has.
func (w *workload) hasGeneratedName() bool {
	return w.Kind != object.KindStatefulSet && slices.ContainsFunc(w.Pods, func(p *facts.Pod) bool {
		return strings.HasPrefix(p.RecordName, w.Metadata.Name+"-") && randomSuffix.MatchString(p.RecordName) &&
			p.RecordName != w.Name
	})
}

func (a *Adopter) isService(ctx context.Context, url string) bool {
	inside, _ := installed.IsService(ctx, a.Reader, url) // what cannot be read proves nothing
	return inside
}

func (w *workload) whyUnbound() string {
	b := &w.Binding
	switch _, unknown := w.Unknown(facts.Records); {
	case b.Malformed != nil:
		return "its scope is malformed: " + b.Malformed.Error()
	case cmp.Or(b.NoForge, b.TwoForges) != nil:
		return cmp.Or(b.NoForge, b.TwoForges).Text
	case len(w.PossibleForges()) == 0:
		return "no configured forge fits this " + string(w.Flavor) + " runner"
	case w.Absent&facts.Forge != 0:
		return "its forge cannot be asked from here"
	case unknown != "":
		return unknown
	case len(w.PodsWhere((*facts.Pod).Running)) == 0:
		return "it has no running pod, so it cannot be looked up on the forge"
	}
	return "its record was not looked for on the forge"
}
