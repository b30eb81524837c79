package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func anyMode(random *rand.Rand) string {
	return oneOf(random, "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod")
}

// addLayer adds a kustomization that changes another in ways that change verdicts.
func addLayer(random *rand.Rand, files tree, directory, base string) {
	id := filepath.Base(directory)
	lines := []string{
		"resources: [" + base + "]",
		oneOf(random, "", "namespace: "+id), oneOf(random, "", "namePrefix: "+id+"-", "nameSuffix: -"+id),
		oneOf(random, "", "", "replicas: [{name: ci, count: 3}]"),
		oneOf(random, "", "", "", "images: [{name: gitea/act_runner, newName: nginx}]"),
		oneOf(random, "", "", "commonAnnotations: {runnergate.io/scope: acme/"+id+"}", "commonLabels: {layer: "+id+"}"),
		oneOf(random, "", "configMapGenerator: [{name: "+id+", literals: [a=b]}]"),
	}
	switch random.IntN(4) {
	case 0:
		lines = append(lines, "patches: [{target: {kind: PersistentVolumeClaim}, patch: "+
			"'- {op: replace, path: /spec/accessModes/0, value: "+anyMode(random)+"}'}]")
	case 1:
		lines = append(lines, "components: [part]")
		files[directory+"/part/kustomization.yaml"] = "{kind: Component, " +
			"patches: [{path: a.yaml, target: {kind: Deployment}}]}"
		files[directory+"/part/a.yaml"] = strings.Replace(refusedRunner, "3600", "30", 1)
	case 2:
		lines = append(lines, "patches: [{path: a.yaml, target: {kind: Deployment}}]")
		files[directory+"/a.yaml"] = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: ci}, " +
			"spec: {strategy: {type: Recreate}}}"
	}
	name := oneOf(random, "kustomization.yaml", "kustomization.yml", "Kustomization")
	files[directory+"/"+name] = strings.Join(lines, "\n")
}

// addKustomizations adds a base, a layer and two overlays, and returns the overlays.
func addKustomizations(random *rand.Rand, files tree, top string) (overlays []string) {
	files[top+"/base/kustomization.yaml"] = "resources: [ci.yaml, claim.yaml" + oneOf(random, "]", ", scale.yaml]")
	files[top+"/base/ci.yaml"], files[top+"/base/claim.yaml"] = rollingRunner, claimWith(anyMode(random))
	files[top+"/base/scale.yaml"] = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: ci}, " +
		"spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ci}, maxReplicas: 4}}"
	addLayer(random, files, top+"/shared", "../base")
	addLayer(random, files, top+"/prod", "../shared")
	addLayer(random, files, top+"/test", oneOf(random, "../shared", "../base"))
	return []string{top + "/prod", top + "/test"}
}

func addChart(random *rand.Rand, files tree, directory string) {
	files[directory+"/Chart.yaml"] = chartFile
	files[directory+"/values.yaml"] = fmt.Sprintf("{pools: [%s], mode: %s, recreate: %s, replicas: %d}",
		oneOf(random, "a", "a, b", ""), anyMode(random), oneOf(random, "true", "false"), 1+random.IntN(2))
	files[directory+"/templates/_name.tpl"] = `{{ define "name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}`
	files[directory+"/templates/claim.yaml"] = claimWith("{{ .Values.mode }}")
	files[directory+"/templates/ci.yaml"] = "{{- range .Values.pools }}\n---\n" +
		strings.Replace(rollingRunner, "name: ci", `name: {{ include "name" $ }}-{{ . }}`, 1) +
		"  replicas: {{ $.Values.replicas }}\n  {{- if $.Values.recreate }}\n  strategy: {type: Recreate}\n  {{- end }}\n" +
		"{{- end }}\n"
}

// verdicts returns all of a report but the positions.
func (c checked) verdicts() (all []string) {
	for _, r := range c.Runners {
		all = append(all, fmt.Sprint(r.Kind, r.Namespace, r.Name, r.Flavor, r.Scope, r.TokenContainer, r.TokenEnv))
	}
	for _, f := range c.Findings {
		all = append(all, fmt.Sprint(f.Rule, f.Action, f.Kind, f.Namespace, f.Name, f.Field, f.Message, f.Remedy))
	}
	return all
}

func TestCheckAgreesWithKustomizeAndHelm(t *testing.T) {
	rules := map[string]bool{}
	for seed := range uint64(12) {
		random, files := rand.New(rand.NewPCG(seed, 0)), tree{}
		overlays := addKustomizations(random, files, "apps")
		addChart(random, files, "chart")
		got := files.check(t)
		rendered := []string{runTool(t, ".", "helm", "template", "./chart")}
		for _, overlay := range overlays {
			rendered = append(rendered, runTool(t, ".", "kubectl", "kustomize", overlay))
		}
		var want []string
		var code int
		for _, text := range rendered {
			piped := decoded(t, checkText(text, "-o", "json"))
			want, code = append(want, piped.verdicts()...), max(code, piped.code)
		}
		assert.ElementsMatch(t, want, got.verdicts(), "seed %d", seed)
		assert.Equal(t, code, got.code, "seed %d: %s", seed, got.stderr)
		for _, f := range got.Findings {
			rules[f.Rule] = true
			assert.Contains(t, files, f.File)
		}
	}
	assert.GreaterOrEqual(t, len(rules), 4, "the trees are varied enough")
}

// largeRepository has 5,000 files, 200 kustomizations and 50 charts for each step of its size.
func largeRepository(b *testing.B, size int) (top string, kustomizations, charts []string) {
	random, files := rand.New(rand.NewPCG(1, 0)), tree{}
	for i := range 50 * size {
		app, chart := fmt.Sprintf("apps/app%d", i), fmt.Sprintf("charts/chart%d", i)
		kustomizations = append(append(kustomizations, addKustomizations(random, files, app)...), app+"/base", app+"/shared")
		addChart(random, files, chart)
		charts = append(charts, chart)
	}
	for i := 0; len(files) < 5000*size; i++ {
		web := strings.NewReplacer("gitea/act_runner", "nginx", "runnergate.io", "example.com",
			"name: ci", fmt.Sprint("name: web", i))
		files[fmt.Sprintf("plain/%d/%d.yaml", i/10, i)] = web.Replace(rollingRunner)
	}
	return files.write(b), kustomizations, charts
}

// cost is the time that some work takes, in seconds. CPU time includes child processes, and depends less on load.
type cost struct{ elapsed, cpu float64 }

func costOf(b *testing.B, work func()) cost {
	used := func() (seconds float64) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			require.NoError(b, syscall.Getrusage(who, &usage))
			seconds += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
		}
		return seconds
	}
	start, before := time.Now(), used()
	work()
	return cost{time.Since(start).Seconds(), used() - before}
}

// BenchmarkCheckRepository compares check with running the tools on each directory, and with ten times the input.
func BenchmarkCheckRepository(b *testing.B) {
	check := func(top string) cost {
		return costOf(b, func() {
			got := call("check", "-f", top)
			require.Less(b, got.code, 2, got.stderr)
		})
	}
	compare := func(name string, x, y cost) {
		b.ReportMetric(x.elapsed/y.elapsed, name)
		b.ReportMetric(x.cpu/y.cpu, name+"-cpu")
	}
	small, kustomizations, charts := largeRepository(b, 1)
	large, _, _ := largeRepository(b, 10)
	for b.Loop() {
		tools := costOf(b, func() {
			for _, directory := range kustomizations {
				runTool(b, small, "kubectl", "kustomize", filepath.Join(small, directory))
			}
			for _, directory := range charts {
				runTool(b, small, "helm", "template", filepath.Join(small, directory))
			}
		})
		once := check(small)
		b.ReportMetric(once.elapsed, "check-s")
		b.ReportMetric(once.cpu, "check-cpu-s")
		compare("check/tools", once, tools)
		compare("tenfold/check", check(large), once)
	}
}
