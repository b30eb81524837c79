package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// PreflightContainer is the name of the init container that runnergate adds to a pod.
const PreflightContainer = "runnergate-preflight"

// ForeignContainers returns the names of the containers that are not provably
// this one runner or its helpers. Deleting the workload would stop them too.
func (w *Workload) ForeignContainers() []string {
	if w.IsRunner() {
		return w.foreign
	}
	var names []string
	for _, c := range w.Containers {
		names = append(names, c.Name)
	}
	return names
}

// DockerDaemon returns the container, other than the runner's own, that runs a Docker or Podman daemon.
func (w *Workload) DockerDaemon() (object.Placed, bool) { return w.docker, w.docker.Container != nil }

// mainContainers returns the long-running containers that take jobs or, if the pod does not show that, those that may.
func (a *analysis) mainContainers() []*container {
	if found := filter(a.runners, (*container).LongRunning); len(found) > 0 {
		return found
	}
	main := filter(a.all, func(c *container) bool { return !c.Init })
	if a.Flavor.IsARC() {
		return filter(main, func(c *container) bool { return c.Name == "runner" })
	}
	return filter(main, func(c *container) bool { return (len(main) == 1 || !c.isHelper()) && !c.isOtherSoftware() })
}

// theRunner returns the one long-running container that counts as the runner, or nil.
func (a *analysis) theRunner() *container {
	main := a.mainContainers()
	if i := slices.IndexFunc(main, func(c *container) bool { return c.Placed == a.Registration.Slot.Placed }); i >= 0 {
		return main[i]
	}
	if len(a.runners) > 0 && len(main) > 0 && main[0].flavor == "" && !a.Flavor.IsARC() {
		main = a.sharingVolumes(main, a.runners) // only init containers show a runner, and they prepare it on a volume
	}
	if len(main) == 1 || len(main) > 1 && main[0].flavor != "" {
		return main[0]
	}
	return nil
}

func (a *analysis) sortContainers() {
	runner := a.theRunner()
	for _, c := range a.all {
		preparesRunner := !c.LongRunning() && (c.flavor != "" || c.Placed == a.Registration.Slot.Placed)
		isARCs := a.Flavor == ARCLegacy && c.Name == "docker" && c.Image == "" // settings for the daemon that ARC adds
		if c.isOtherSoftware() || c != runner && !preparesRunner && !isARCs && !c.isHelper() {
			a.foreign = append(a.foreign, c.Name)
		}
		if a.docker.Container == nil && c != runner && c.flavor == "" && c.LongRunning() && c.runsDocker() {
			a.docker = c.Placed
		}
	}
	for _, c := range a.Pod.Sidecars {
		a.foreign = append(a.foreign, c.Name)
	}
}

func (c *container) isOtherSoftware() bool { return c.image.flavor == "" && isLookAlike(c.Container) }

// isHelper reports whether the container is a build daemon, a cache server or runnergate's own, or only runs utilities.
func (c *container) isHelper() bool {
	switch {
	case c.flavor != "":
		return false
	case c.Init && c.Name == PreflightContainer:
		return true
	case c.isDaemonImage() && (c.runsDocker() || c.runsBuildKit()):
		return true
	case slices.ContainsFunc(c.opaque, func(c command) bool { return !slices.ContainsFunc(c, isBuildKit) }):
		return false
	}
	// Arguments alone go to the image's entrypoint, which is known only for these images.
	return len(c.Command) > 0 || c.servesCache() || c.isDaemonImage() || c.image.flavor != "" ||
		imageIs(c.Container, "busybox", "alpine", "debian", "ubuntu", "bash", "curl", "pause")
}

func (c *container) isDaemonImage() bool {
	return c.isDockerImage() || imageIs(c.Container, "podman", "buildkit") || strings.Contains(c.Image, "podman/stable")
}

func (c *container) isDockerImage() bool {
	return imageIs(c.Container, "docker", "dind", "docker-dind", "dind-rootless")
}

// runsDocker reports whether the container runs a Docker or Podman daemon.
func (c *container) runsDocker() bool {
	onlyFlags := len(c.Command) == 0 && (len(c.Args) == 0 || isFlag(c.Args[0]))
	if c.isDockerImage() && !strings.Contains(c.Tag(), "cli") && (onlyFlags || c.whyUnread() != "") {
		return true
	}
	return slices.ContainsFunc(c.commands, func(c command) bool {
		program := c.program()
		return strings.HasPrefix(program, "dockerd") || program == "podman" && c.has("service")
	})
}

func (c *container) runsBuildKit() bool {
	return imageIs(c.Container, "buildkit") && (len(c.Command) == 0 || c.mentions("buildkitd"))
}

func isBuildKit(word string) bool { return baseName(word) == "buildkitd" }

// sharingVolumes returns those of the candidates that can write to a volume that one of the others mounts.
func (a *analysis) sharingVolumes(candidates, others []*container) []*container {
	mounted := map[string]bool{}
	for _, c := range others {
		for _, m := range c.Mounts {
			mounted[m.Name] = true
		}
	}
	return filter(candidates, func(c *container) bool {
		return slices.ContainsFunc(c.Mounts, func(m object.Mount) bool { return mounted[m.Name] && !m.ReadOnly })
	})
}

func filter(containers []*container, keep func(*container) bool) []*container {
	var kept []*container
	for _, c := range containers {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}
