package policy

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

// Sources are where a caller's facts come from. The rules that need a nil source are skipped.
type Sources struct {
	Forges      Forges
	Claims      Claims
	Volumes     Volumes
	Cluster     Cluster
	Logs        Logs
	Records     Records
	Memory      Memory
	Tokens      Tokens
	Owners      Owners
	Autoscalers Autoscalers
	// ForgeCA returns the private CA that a forge has now, as PEM, or "".
	ForgeCA func(forge string) string
}

// Forges answers for every configured forge.
type Forges interface {
	// Lookup returns scope.ErrMissing only if the forge says so. Any other error means "unknown".
	Lookup(ctx context.Context, target scope.Target) (scope.Info, error)
	// Deprecation returns GitHub's dates for a version of its runner.
	Deprecation(ctx context.Context, target scope.Target, version string) (scope.Deprecation, error)
}

// Claims knows the claims that pods can mount.
type Claims interface {
	// AccessModes also reports whether the claim exists.
	AccessModes(ctx context.Context, namespace, claim string) ([]corev1.PersistentVolumeAccessMode, bool, error)
}

// Volumes knows which volumes have outlived their claims.
type Volumes interface {
	// Naming returns the volumes that refer to a claim, as last seen.
	Naming(namespace, claim string) []*facts.Volume
	// VacantOrdinals lists the names, made of the prefix and a number, that a volume has and no claim seems to have.
	VacantOrdinals(namespace, prefix string) []string
	// Current returns a volume as it is now, or nil if it is gone.
	Current(ctx context.Context, seen *facts.Volume) (*facts.Volume, error)
	ClaimExists(ctx context.Context, namespace, claim string) (bool, error)
	ClaimUsers(ctx context.Context, namespace, claim string) (facts.Users, error)
}

// Cluster adds to the facts about a live object. The text of its errors is safe to print.
type Cluster interface {
	AddKeyProblems(context.Context, *facts.Subject) error
	AddRefusal(context.Context, *facts.Subject) error
	AddEvictions(context.Context, *facts.Subject) error
	AddListener(context.Context, *facts.Subject) error
	AddBelongings(context.Context, *facts.Subject) error
	AddDeletionError(context.Context, *facts.Subject) error
}

// Logs finds why a live runner's pods fail. The text of its errors is safe to print.
type Logs interface {
	AddCauses(context.Context, *facts.Subject) error
}

// Autoscalers finds what sets a workload's replicas, if anything does. The text of its errors is safe to print.
type Autoscalers interface {
	Autoscaler(context.Context, *facts.Subject) (*object.Autoscaler, error)
}

// Records adds what the forge's records show about a live runner. The text of its errors is safe to print.
type Records interface {
	// Place finds the scope of a runner that names none.
	Place(context.Context, *facts.Subject) error
	AddRecords(context.Context, *facts.Subject) error
	AddStale(context.Context, *facts.Subject) error
	AddElsewhere(context.Context, *facts.Subject) error
	AddQueue(context.Context, *facts.Subject) error
}

// Memory adds the scope that was learned for a runner earlier, and whether it was gone then.
type Memory interface {
	Recall(*facts.Subject)
}

// Tokens writes a namespace's key before a pod that refers to it is admitted.
type Tokens interface {
	Ensure(ctx context.Context, namespace string, target scope.Target) error
}

// Owners reads the workload behind a new pod or claim, for its exceptions.
type Owners interface {
	Get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*object.Object, error)
}

// absent returns the kinds of fact that there is no source for.
func (p *Policy) absent() (kinds facts.Kinds) {
	unless := func(present bool, these facts.Kinds) {
		if !present {
			kinds |= these
		}
	}
	unless(p.Config != nil, facts.Config|facts.Forge|facts.Versions)
	unless(p.Claims != nil || p.FromFiles, facts.Claims)
	unless(p.Autoscalers != nil || p.FromFiles, facts.Scaling)
	unless(p.FromFiles, facts.Scripts)
	unless(p.Volumes != nil, facts.Volumes|facts.ClaimUsers)
	unless(p.Cluster != nil, facts.Status|facts.Refusals|facts.Evictions|facts.Listener|facts.Belongings|facts.Stranded)
	unless(p.Cluster != nil || p.Tokens != nil, facts.Keys)
	unless(p.Config != nil && p.Records != nil, facts.FromRecords)
	unless(p.Logs != nil, facts.Logs)
	return kinds
}
