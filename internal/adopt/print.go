package adopt

import (
	"cmp"
	"strings"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/remedy"
	"runnergate.io/runnergate/internal/report"
)

// Text describes the plan, once it has been written, and ends with the verdict.
func (p *Plan) Text() string {
	var parts []string
	unplaced := 0
	for _, w := range p.runners() {
		if parts = append(parts, w.describe()); !w.placed() {
			unplaced++
		}
	}
	if len(parts) == 0 && p.selection.All {
		parts = append(parts, "No runners were found.")
	} else if len(parts) == 0 {
		parts = append(parts, "No runners were found. Use -A to read every namespace.")
	}
	parts = append(parts, p.notes...)
	if !p.installed && len(p.config.Forges) == 0 {
		parts = append(parts, "The values list no forge, as no runner's scope was found on one.")
	}
	if strings.HasSuffix(p.valuesFile, newSuffix) {
		parts = append(parts, "The values are in "+phrase.Line(p.valuesFile)+", as an earlier file was kept.")
	}
	verdict := "Safe to enforce"
	switch p.ExitCode() {
	case report.ExitClean:
		parts = append(parts, p.nextSteps()...)
		if !p.installed {
			verdict += " once these values are installed"
		}
		if verdict += "."; unplaced > 0 {
			verdict += " No scope was found for " + phrase.Count(unplaced, "runner") + ", which runnergate will give no token."
		}
	case report.ExitFindings:
		verdict = "Not safe to enforce: " + phrase.Count(len(p.blockers), "blocker") + "."
	default:
		verdict = "Not known to be safe: not everything could be checked."
	}
	for _, text := range p.unchecked {
		parts = append(parts, "unchecked: "+indent(text))
	}
	for _, text := range p.blockers {
		parts = append(parts, "blocker: "+indent(text))
	}
	return strings.Join(append(parts, verdict), "\n\n")
}

func indent(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }

func (w *workload) describe() string {
	lines := []string{report.Name(w.Reference()) + ", managed by " + cmp.Or(w.Manager, "no known tool")}
	if w.placed() {
		source := w.Binding.ScopeSource()
		lines = append(lines, "scope: "+w.target.Scope.String()+" on forge "+w.target.Forge+" (from the "+source+")")
	} else {
		lines = append(lines, "scope not found: "+w.unplaced)
	}
	if w.patchFile != "" {
		lines = append(lines, "patch: "+phrase.Line(w.patchFile)+" ("+w.patch.summary()+")")
	}
	return indent(phrase.Lines(append(lines, w.notes...)...))
}

// nextSteps puts the patches after the switch to enforce, so that each runner's one rollout gives it a token.
func (p *Plan) nextSteps() []string {
	var namespaces, patches []string
	for _, w := range p.runners() {
		namespaces = with(namespaces, phrase.Word(w.Metadata.Namespace))
		patches = append(patches, w.patchCommand())
	}
	label := "  kubectl label namespace " + strings.Join(namespaces, " ") + " " + config.ModeLabel + "="
	enforce := "Enforce:\n" + label + string(config.Enforce) + " --overwrite"
	switch commands := phrase.Lines(patches...); {
	case len(namespaces) == 0:
		return nil
	case !p.installed && p.hasInstall: // the values may cover fewer namespaces than the installed ones
		return []string{phrase.Lines("runnergate is installed already. Merge "+phrase.Line(p.valuesFile)+
			" into its Helm values, create the Secrets that the file names, run helm upgrade, and then:", p.again())}
	case !p.installed:
		return []string{p.installStep(), phrase.Lines("Audit, and check the install:", label+string(config.Audit),
			"  runnergate doctor", p.again())}
	case p.config.Mode == config.Audit:
		return []string{"The install only audits. Set mode to enforce in its values, upgrade it, and run this again."}
	case commands == "":
		return []string{enforce}
	default:
		return []string{enforce, phrase.Lines(
			"Add each patch where its runner is managed, or apply it directly. Each restarts its runner once:", commands)}
	}
}

func (p *Plan) installStep() string {
	const namespace = "runnergate-system"
	lines := []string{"Install, with REGISTRY set as it was for make publish:", "  kubectl create namespace " + namespace}
	for _, f := range p.config.Forges {
		secrets := valuesOf(f).secrets()
		command := "  kubectl -n " + namespace + " create secret generic " + secrets[0].Name
		for _, s := range secrets {
			command += " --from-file=" + s.Key + "=" + phrase.Exact(s.file)
		}
		lines = append(lines, command)
	}
	return phrase.Lines(append(lines, `  helm install runnergate "oci://${REGISTRY:?}/charts/runnergate" -n `+namespace+
		" -f "+phrase.Exact(p.valuesFile)+" --wait")...)
}

func (p *Plan) again() string {
	where := "-A"
	if !p.selection.All {
		where = "-n " + phrase.Word(p.selection.Namespaces[0])
	}
	return "  runnergate adopt " + where + " --out " + phrase.Exact(p.dir)
}

// patchCommand is empty for a Job and a Pod, which take the patch when they are next created.
func (w *workload) patchCommand() string {
	if w.patchFile == "" || w.Kind == object.KindJob || w.Kind == object.KindPod {
		return ""
	}
	arguments := []string{"--patch-file", phrase.Exact(w.patchFile)}
	if strings.Contains(w.Type.Group, ".") {
		arguments = append(arguments, "--type merge")
	}
	return remedy.Kubectl("patch", w.Reference(), arguments...)
}
