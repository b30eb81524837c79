package rule

// ScopeMissing refuses a runner that has nothing to register with.
var ScopeMissing = &Rule{
	ID:      "scope-missing",
	Action:  Deny,
	Needs:   Config | Forge,
	Summary: "The runner's repository, owner or enterprise does not exist.",
	Why: "A runner of a deleted or misspelt repository crash-loops for good, and can hold a whole Flux Kustomization at not Ready. " +
		"Only the forge's own answer counts, and it is never cached. A forge answers in the same way for a private repository " +
		"that runnergate's credential cannot see. Deleting or scaling down such a runner is always admitted. " +
		"For a live runner that is down, the finding has a command for each object that is provably the runner's alone.",
	Example: `annotations:
  runnergate.io/scope: acme/deleted-last-week`,
	Fix:   "Correct the name, create the repository, or give the credential access to it. If it is gone for good, remove the runner.",
	check: checkScopeExists,
}

func checkScopeExists(s *Subject) []Finding {
	if !s.Answer.missing() {
		return nil
	}
	b := &s.Binding
	return []Finding{{
		Field: b.Field,
		Message: b.Scope.Describe() + " does not exist on forge " + b.Forge.Name +
			", or is hidden from runnergate, so the runner cannot register",
		Remedy: lines("Check the name, and that runnergate's credential has access to "+
			b.Forge.URL+"/"+b.Scope.String()+".", removal(s)),
	}}
}

// removal offers a delete only for a live runner that is down. In a request, the name may be a typo.
func removal(s *Subject) string {
	switch {
	case s.Live == nil:
		return "If the scope is gone for good, remove the runner from your manifests. " +
			"runnergate scan lists what a deployed runner leaves behind."
	case len(s.podsWhere(func(p *Pod) bool { return p.Ready })) > 0, s.Unknown&Pods != 0:
		return "The runner may still be working, so nothing is offered for deletion. " +
			"If the scope is gone for good, stop the runner and scan again."
	case !s.Binding.Declared && s.Written.Polled:
		return "Only its scaler names this scope, and the runner may serve others, so nothing is offered for deletion."
	}
	if others := s.ForeignContainers(); len(others) > 0 {
		return "This " + s.Kind + " also runs " + quote(list(others)) + ", so nothing is offered for deletion. " +
			"If the scope is gone for good, take only the runner's containers out of it."
	}
	const warning = " what is the runner's alone (deleting a claim may delete its data):"
	steps := []string{"To remove the runner, if its scope is gone for good, delete" + warning}
	if manager := s.Live.Manager; manager != "" {
		steps = []string{
			"To remove the runner, remove it in " + manager + ", which would otherwise bring it back.",
			"Then delete" + warning,
		}
	}
	steps = append(steps, kubectl("delete", s.Reference(), "--ignore-not-found"))
	var doubtful []string
	for _, b := range s.Live.Belongings {
		if b.Doubt == "" {
			steps = append(steps, kubectl("delete", b.ObjectReference, "--ignore-not-found"))
		} else {
			doubtful = append(doubtful, "Check "+b.Kind+" "+word(b.Name)+" yourself: "+b.Doubt+".")
		}
	}
	if s.Live.BelongingsUnknown {
		doubtful = []string{"Its claims and Secrets are not listed: not every workload that might share them could be read."}
	}
	return lines(append(steps, doubtful...)...)
}
