package cluster

import (
	"hash/crc32"
	"slices"
	"strconv"

	toolscache "k8s.io/client-go/tools/cache"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
)

// volumeIndex finds volumes by a key, so that a review does not have to search them all.
type volumeIndex struct {
	name  string
	keyOf func(*facts.Volume) string // "" leaves the volume out
}

var (
	byClaim = volumeIndex{"claim", func(v *facts.Volume) string {
		if v.Claim.Name == "" {
			return ""
		}
		return v.Claim.String()
	}}
	byPrefix = volumeIndex{"prefix", func(v *facts.Volume) string {
		if prefix, _, ok := object.SplitOrdinal(v.Claim.String()); ok && v.ClaimUID != "" {
			return prefix
		}
		return ""
	}}
	volumeIndexers = toolscache.Indexers{byClaim.name: byClaim.bucketsOf, byPrefix.name: byPrefix.bucketsOf}
)

// bucketOf lets keys share an index entry. The store makes a map for each entry, which is larger than a volume.
func bucketOf(key string) string {
	const buckets = 8192
	return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(key)) % buckets))
}

func (i volumeIndex) bucketsOf(stored any) ([]string, error) {
	if key := i.keyOf(stored.(*facts.Volume)); key != "" {
		return []string{bucketOf(key)}, nil
	}
	return nil, nil
}

func (i volumeIndex) find(volumes toolscache.Indexer, key string) []*facts.Volume {
	bucket, _ := volumes.ByIndex(i.name, bucketOf(key)) // fails only for an index that does not exist
	return asVolumes(slices.DeleteFunc(bucket, func(stored any) bool { return i.keyOf(stored.(*facts.Volume)) != key }))
}
