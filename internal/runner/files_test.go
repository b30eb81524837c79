package runner

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// testFiles holds ConfigMaps and Secrets alike, by name.
type testFiles map[string]map[string]string

func (f testFiles) ConfigMap(name string) map[string]string { return f[name] }
func (f testFiles) SecretKeys(name string) []string         { return slices.Sorted(maps.Keys(f[name])) }

func TestAScriptInAConfigMapShowsTheTokenEnv(t *testing.T) {
	const register = "\ufeff#!/bin/sh\r\nforgejo-runner register --token "
	for script, want := range map[string]string{
		register + `"$RUNNER_SECRET"`:                                           "worker/RUNNER_SECRET",
		register + `$(cat /token)`:                                              "none",
		"forgejo-runner create-runner-file --secret $RUNNER_SECRET":             "none",
		`printf 'uuid: 1\ntoken: %s' $RUNNER_SECRET > c; forgejo-runner daemon`: "none",
		"/usr/bin/join; forgejo-runner daemon":                                  "",
		"/launch/launch.sh":                                                     "",
	} {
		o := readCase(t, "remedy-overwrites-permanent-secret").Object
		assert.Equal(t, want, ReadWith(o, testFiles{"launch": {"launch.sh": script}}).SuggestedTokenEnv(), script)
		assert.Empty(t, ReadWith(o, testFiles{}).SuggestedTokenEnv())
	}
}

func TestAScriptIsFoundHoweverItIsMounted(t *testing.T) {
	files := testFiles{"c": {"key": `. /s/lib; join "$1"`, "lib": `join() { act_runner register --token $1; }`}}
	const library = "{name: lib, mountPath: /s/lib, subPath: lib}"
	for _, c := range []struct{ volume, mount, command string }{
		{"configMap: {name: c}", "mountPath: /a/", "[/a/key, $(T)]"},
		{"configMap: {name: c}", "mountPath: /start, subPath: key", "[bash, -e, /start, $(T)]"},
		{"configMap: {name: c, items: [{key: key, path: b/go.sh}]}", "mountPath: /a", "[sh, -c, 'exec /a/b/go.sh $T']"},
		{"projected: {sources: [{configMap: {name: c}}]}", "mountPath: /work", "[./key, $(T)]"},
	} {
		pod := decode(t, "{apiVersion: v1, kind: Pod, spec: {volumes: [{name: lib, configMap: {name: c}}, "+
			"{name: v, "+c.volume+"}], containers: [{name: ci, image: debian, workingDir: /work, command: "+c.command+
			", volumeMounts: ["+library+", {name: v, "+c.mount+"}]}]}}")
		assert.Equal(t, "ci/T", ReadWith(&pod.Object, files).SuggestedTokenEnv(), "%+v", c)
	}
}

func TestASecretsKeysShowTheTokenEnv(t *testing.T) {
	for key, want := range map[string]string{
		"ACCESS_TOKEN": "none", "APP_ID": "none", "RUNNER_TOKEN": "worker/RUNNER_TOKEN", "NPM_KEY": "worker/RUNNER_TOKEN",
	} {
		o := readCase(t, "envfrom-pat-in-same-file").Object
		assert.Equal(t, want, ReadWith(o, testFiles{"forge-login": {key: ""}}).SuggestedTokenEnv(), key)
		assert.Empty(t, Read(o).SuggestedTokenEnv(), "the object is left as it was")
	}
}

func TestTokenSummary(t *testing.T) {
	for name, want := range map[string]string{
		"redhat-derived":           `runnergate would put a token in "runner/RUNNER_TOKEN"`,
		"envfrom-pat-in-same-file": `no token: the Secret "forge-login" in envFrom may hold`,
		"github-image-no-command":  `no token: container "worker" has no command`,
	} {
		assert.Contains(t, readCase(t, name).TokenSummary(), want)
	}
	assert.Equal(t, `no token until a scope is declared, then in "ci/RUNNER_TOKEN"`,
		Read(podOf(running(myoungImage, "", ""))).TokenSummary())
	assert.Equal(t, "no token: it has its own identity", Read(podOf(running(myoungImage, "APP_ID", ""))).TokenSummary())
}
