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
		names = append(names, v.secretNames()...)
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

func (v *Volume) secretNames() []string {
	if v.Secret != nil {
		return []string{v.Secret.SecretName}
	}
	var names []string
	if v.Projected != nil {
		for _, source := range v.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	return names
}

// SecretKey returns the key that the variable reads, or the zero SecretKey.
func (e EnvVar) SecretKey() SecretKey {
	if e.ValueFrom == nil || e.ValueFrom.SecretKeyRef == nil {
		return SecretKey{}
	}
	return *e.ValueFrom.SecretKeyRef
}
