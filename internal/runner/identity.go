package runner

import (
	"slices"

	"runnergate.io/runnergate/internal/object"
)

// bringsIdentity reports whether the container shows that it has no use for a registration token.
func (r role) bringsIdentity() bool {
	adopts := func(c call) bool {
		return c.verb == verbAdopt || c.has("--uuid", "--token-url", "--pat", "--jitconfig")
	}
	if slices.ContainsFunc(r.calls, adopts) {
		return true
	}
	// A register command that is in view shows for itself what it takes.
	return r.flavor == GitHub && (r.Sets(jitConfigEnv) || !r.does(verbRegister) && r.mintsOwnToken())
}

// hasConnection reports whether the pod is handed a uuid. The token beside it is then permanent, whatever its name.
func (w *Workload) hasConnection() bool {
	return w.Flavor.isAct() && slices.ContainsFunc(w.Containers, func(c object.Placed) bool {
		return c.Sets("UUID") || setsAny(c.Container, "RUNNER_UUID") || setsAny(c.Container, "FORGEJO_UUID") || setsAny(c.Container, "CONNECTION_UUID") ||
			mentions(c.Container, "uuid:") || mentions(c.Container, `"uuid"`)
	})
}

// fetchesOwnToken reports whether a script asks the forge for a token.
func (w *Workload) fetchesOwnToken() bool {
	return slices.ContainsFunc(w.Containers, func(c object.Placed) bool {
		return mentions(c.Container, "runners/registration-token") || mentions(c.Container, "generate-runner-token") || mentions(c.Container, "generate-jitconfig")
	})
}

// hasReadyMadeState reports whether a finished .runner is mounted, copied in or written out.
func (w *Workload) hasReadyMadeState() bool {
	secrets := map[string]bool{}
	for _, v := range w.Pod.Volumes {
		if len(v.SecretNames()) > 0 {
			secrets[v.Name] = true
		}
	}
	return slices.ContainsFunc(w.Containers, func(c object.Placed) bool {
		return slices.ContainsFunc(c.Mounts, func(m object.Mount) bool { return isState(m.MountPath) && secrets[m.Name] }) ||
			mentions(c.Container, ".runner") && slices.ContainsFunc(commandsOf(c.Container), command.writesState)
	})
}

func isState(file string) bool { return baseName(file) == ".runner" }

func (c command) writesState() bool {
	if target, redirects := c.flag(">"); redirects && isState(target) {
		return true
	}
	return slices.Contains([]string{"cp", "ln", "install", "tee"}, c.program()) && slices.ContainsFunc(c, isState)
}

// onlyServesFromConfig reports whether Forgejo's runner starts straight from a
// config file, which must then hold its uuid and token.
func (w *Workload) onlyServesFromConfig() bool {
	servesFromConfig := func(c call) bool { return c.verb == verbServe && c.has("--config", "-c") }
	return w.Flavor == Forgejo && len(w.Candidates()) == 0 &&
		!slices.ContainsFunc(w.roles, func(r role) bool { return !slices.ContainsFunc(r.calls, servesFromConfig) })
}
