package runner

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/object"
)

func TestAWorkloadKeepsNoParsedScript(t *testing.T) {
	const workloads = 20
	pod := podOf(running(forgejoImage, "T", "forgejo-runner register --token $T\n"+strings.Repeat("a b;", 15000)))
	liveBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties sync.Pool
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	var kept []*Workload
	before := liveBytes()
	for range workloads {
		kept = append(kept, Read(pod))
	}
	assert.Less(t, (liveBytes()-before)/workloads, MaxScriptBytes/4)
	assert.Equal(t, "T", kept[0].Registration.Slot.Env)
}

// The lists are several times longer than an object can hold, so quadratic work would outlast the test's time limit.
func TestLongListsAreReadInLinearTime(t *testing.T) {
	const n = 200_000
	many := running(giteaImage, "", "")
	many.Mounts = []object.Mount{{Name: "data", MountPath: "/data"}}
	assert.Len(t, Read(podOf(slices.Repeat([]object.Container{many}, n)...)).Registration.Ambiguous, n)

	wide := running(forgejoImage, "", strings.Repeat("config.sh;cp /a/.runner b;/a/b.sh;x create-runner-fil $(A);", 500))
	wide.Args = append(wide.Args, slices.Repeat([]string{"$(A)"}, n)...)
	for i := range n {
		name := strconv.Itoa(i)
		wide.Env = append(wide.Env, object.EnvVar{Name: name + "_TOKEN", Value: "$(A)"})
		wide.Mounts = append(wide.Mounts, object.Mount{Name: name, MountPath: "/" + name})
	}
	w := Read(podOf(wide))
	assert.Equal(t, Forgejo, w.Flavor)
	assert.Len(t, w.Candidates(), n)
}

func BenchmarkReadLargestScript(b *testing.B) {
	for name, piece := range map[string]string{"short commands": "a;", "invalid lines": "fi\n", "nested": "$(a "} {
		pod := podOf(running(forgejoImage, "T", strings.Repeat(piece, MaxScriptBytes/len(piece))))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Read(pod)
			}
		})
	}
}
