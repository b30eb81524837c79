package runner

// nameEnvs are the variables from which images take the name that a runner registers.
var nameEnvs = []string{"GITEA_RUNNER_NAME", "FORGEJO_RUNNER_NAME", "RUNNER_NAME", "ACTIONS_RUNNER_INPUT_NAME"}

// findName works out what the runner registers as. Without a flag or variable that is its host name, the pod's.
func (a *analysis) findName() {
	if value, field := a.flagValue("--name"); field != "" {
		a.Name, a.NameIsCertain = value, value != ""
		return
	}
	for _, c := range a.runners {
		for _, env := range nameEnvs {
			if c.Sets(env) && (env == nameEnvs[0] || a.Flavor != Gitea) {
				source := c.Env[c.EnvIndex(env)].ValueFrom
				value, known := c.Value(env)
				isPodName := source != nil && source.FieldRef != nil && source.FieldRef.FieldPath == "metadata.name"
				if a.NameIsCertain = (known || isPodName) && c.image.tokenEnv != ""; known {
					a.Name = value
				}
				return
			}
		}
	}
	// A config file, envFrom or a script out of view could name it, and myoung34's image makes a name up.
	a.NameIsCertain = a.Flavor == ARCLegacy || a.Flavor.isAct() && a.Registration.Need == NeedsToken &&
		a.runners.first(func(c *container) bool { return len(c.EnvFrom) > 0 || c.runsUnknown && c.hasOwnCommand() }) == nil
}
