package runner

import "slices"

// ClaimNames returns the claims that the pods name. A StatefulSet's own are not among them.
func (w *Workload) ClaimNames() []string {
	var names []string
	for _, v := range w.Pod.Volumes {
		if v.Claim != nil {
			names = append(names, v.Claim.ClaimName)
		}
	}
	return names
}

// SecretNames returns the Secrets that the object or its pods read, pull secrets aside.
func (w *Workload) SecretNames() []string {
	names := []string{w.Spec.ConfigSecret}
	for _, v := range w.Pod.Volumes {
		names = append(names, v.SecretNames()...)
	}
	for _, c := range w.Containers {
		for _, env := range c.Env {
			names = append(names, env.SecretKey().Name)
		}
		for _, source := range c.EnvFrom {
			if source.SecretRef != nil {
				names = append(names, source.SecretRef.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
