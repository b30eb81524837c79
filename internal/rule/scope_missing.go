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
		"For a live runner, the finding lists everything that belongs to it.",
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
	remedy := lines(
		"Correct the name, or create it, or remove this runner if it is gone for good.",
		"If "+b.Forge.URL+"/"+b.Scope.String()+" does exist, give runnergate's credential access to it.")
	if s.Live != nil {
		remedy = lines(remedy, removal(s))
	} else if s.Metadata.Name != "" {
		remedy = lines(remedy, "To remove the runner, take it out of your manifests and run:", kubectl("delete", s.Reference(), "--ignore-not-found"))
	}
	return []Finding{{
		Field:   b.Field,
		Message: b.Scope.Describe() + " does not exist on forge " + b.Forge.Name + ", or is hidden from runnergate, so the runner cannot register",
		Remedy:  remedy,
	}}
}

// removal lists a live runner with everything that no other workload uses.
func removal(s *Subject) string {
	steps := []string{"To remove the runner and what no other workload uses (deleting a claim may delete its data):"}
	if manager := s.Live.Manager; manager != "" {
		steps = []string{"To remove the runner, remove it in " + manager + ", which would otherwise bring it back.", "Then delete what is left and no other workload uses (deleting a claim may delete its data):"}
	}
	steps = append(steps, kubectl("delete", s.Reference(), "--ignore-not-found"))
	for _, object := range s.Live.Belongings {
		steps = append(steps, kubectl("delete", object, "--ignore-not-found"))
	}
	if s.Live.BelongingsUnknown {
		steps = append(steps, "Its claims and Secrets are not listed: not every workload that might share them could be read.")
	}
	return lines(steps...)
}
