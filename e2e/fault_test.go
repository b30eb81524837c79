package e2e_test

import (
	"maps"
	"sync"
	"testing"
)

// TestFaults breaks one thing after another under traffic. No step helps runnergate to recover.
// It runs alone, because a forge that is starved of CPU by other tests would be one more fault.
func TestFaults(t *testing.T) {
	elsewhere := startOtherHost(t)
	contained := map[string]func(*faultCase){
		"the forge hangs":                     forgeHangs,
		"the forge is slow for one scope":     forgeIsSlowForOneScope,
		"the credential is revoked":           credentialIsRevoked,
		"the credential is rotated":           credentialIsRotated,
		"the Secret is deleted":               secretIsDeleted,
		"the Secret is restored from a copy":  secretIsRestored,
		"the Secret is at its limit of 1 MiB": secretIsFull,
	}
	maps.Copy(contained, badAnswerTests(elsewhere))
	// These would disturb the other cases, or be disturbed by them.
	general := []struct {
		name string
		run  func(*faultCase)
	}{
		{"a grant is withdrawn", grantIsWithdrawn},
		{"the leader is killed", leaderIsKilled},
		{"the API server restarts", apiServerRestarts},
		{"both replicas race on 200 scopes", replicasRace},
		{"missing scopes come in a flood", missingScopesFlood},
		{"1000 pods come in a burst", podsBurst},
	}
	r := startFaultStack(t, len(contained)+len(general))

	var cases sync.WaitGroup // they mostly wait, so -parallel should not hold them back
	for name, run := range contained {
		cases.Go(func() { t.Run(name, func(t *testing.T) { run(r.faultCase(t)) }) })
	}
	cases.Wait()
	t.Run("the forge is killed", func(t *testing.T) { forgeIsKilled(r.directCase(t)) })
	for _, fault := range general {
		t.Run(fault.name, func(t *testing.T) { fault.run(r.faultCase(t)) })
	}
	t.Run("nothing leaked", r.assertNoLeak)
}
