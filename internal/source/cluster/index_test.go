package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/slim"
)

func TestVolumesThatShareABucketAreKeptApart(t *testing.T) {
	const count = 10_000 // more than there are buckets
	storage := newStorage(nil)
	for i := range count {
		claim := types.NamespacedName{Namespace: "ci", Name: fmt.Sprintf("data-set%d-0", i)}
		volume := &facts.Volume{Meta: slim.Meta{Name: fmt.Sprint("pv-", i)}, Claim: claim, ClaimUID: "gone"}
		require.NoError(t, storage.volumes.Add(volume))
	}
	for i := range count {
		claim := fmt.Sprintf("data-set%d-0", i)
		found := storage.Naming("ci", claim)
		require.Len(t, found, 1)
		require.Equal(t, fmt.Sprint("pv-", i), found[0].Name)
		prefix, _, _ := object.SplitOrdinal(claim)
		require.Equal(t, []string{claim}, storage.VacantOrdinals("ci", prefix))
	}
}
