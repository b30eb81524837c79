package runner

import (
	"slices"
	"strings"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// PreflightContainer is the name of the init container that runnergate adds to a pod.
const PreflightContainer = "runnergate-preflight"

// ForeignContainers returns the names of the containers that are not provably
// this one runner or its helpers. Deleting the workload would stop them too.
func (w *Workload) ForeignContainers() []string { return w.foreign }

// DockerDaemon returns the container, other than the runner's own, that runs a Docker or Podman daemon.
func (w *Workload) DockerDaemon() (object.Placed, bool) { return w.docker, w.docker.Container != nil }

// mainContainers returns the long-running containers that take jobs or, if the pod does not show that, those that may.
func (a *analysis) mainContainers() containers {
	if found := a.runners.where((*container).LongRunning); len(found) > 0 {
		return found
	}
	if a.Flavor.IsARC() {
		return a.all.where(func(c *container) bool { return c.Name == "runner" })
	}
	return a.all.where(func(c *container) bool {
		return !c.Init && (len(a.Pod.Containers) == 1 || !c.isHelper()) && !c.isOtherSoftware()
	})
}

// theRunner returns the one long-running container that counts as the runner, or nil.
func (a *analysis) theRunner() *container {
	main := a.mainContainers()
	if c := main.first(a.takesToken); c != nil {
		return c
	}
	if len(a.runners) > 0 && len(main) > 0 && main[0].flavor == "" && !a.Flavor.IsARC() {
		main = main.writingTo(a.runners) // only init containers show a runner, and they prepare it on a volume
	}
	return main.first(func(c *container) bool { return len(main) == 1 || c.flavor != "" })
}

func (a *analysis) takesToken(c *container) bool { return c.Placed == a.Registration.Slot.Placed }

// classifyContainers records which containers are the runner's, which are foreign, and which is the Docker daemon.
func (a *analysis) classifyContainers() {
	runner := a.theRunner()
	for _, c := range a.all {
		runsSoftware := c.flavor != "" || a.takesToken(c) || a.Flavor.IsARC() && c.Name == "runner"
		if runsSoftware {
			a.runnerContainers = append(a.runnerContainers, c.Placed)
		}
		isARCsDaemon := a.Flavor == ARCLegacy && c.Name == "docker" && c.Image == "" // ARC fills in the image
		if c.isOtherSoftware() || c != runner && (!runsSoftware || c.LongRunning()) && !isARCsDaemon && !c.isHelper() {
			a.foreign = append(a.foreign, c.Name)
		}
		if a.docker.Container == nil && c != runner && c.flavor == "" && c.LongRunning() && c.isDockerDaemon() {
			a.docker = c.Placed
		}
	}
	for _, c := range a.Pod.Sidecars {
		a.foreign = append(a.foreign, c.Name)
	}
}

// isHelper reports whether the container is a build daemon, a cache server or runnergate's own, or only runs utilities.
func (c *container) isHelper() bool {
	isDaemonImage := c.isDockerImage() || c.imageIs("podman", "buildkit") || strings.Contains(c.Image, "podman/stable")
	// Arguments alone go to the image's entrypoint, which is known only for some images.
	commandIsKnown := len(c.Command) > 0 || c.passes("cache-server") || isDaemonImage || c.image.flavor != "" ||
		c.imageIs("busybox", "alpine", "debian", "ubuntu", "bash", "curl", "pause")
	runsDaemon := c.isDockerDaemon() || c.runsBuildKit || c.imageIs("buildkit") && len(c.Command) == 0
	return c.Init && c.Name == PreflightContainer ||
		c.flavor == "" && (isDaemonImage && runsDaemon || commandIsKnown && !c.runsUnknown)
}

func (c *container) isDockerImage() bool {
	return c.imageIs("docker", "dind", "docker-dind", "dind-rootless")
}

func (c *container) isDockerDaemon() bool {
	onlyFlags := len(c.Command) == 0 && (len(c.Args) == 0 || shell.IsFlag(c.Args[0]))
	return c.runsDocker || c.isDockerImage() && !strings.Contains(c.Tag(), "cli") && (onlyFlags || c.whyUnread() != "")
}

// writingTo returns the containers that can write to a volume that one of the others mounts.
func (all containers) writingTo(others containers) containers {
	mounted := map[string]bool{}
	for _, c := range others {
		for _, m := range c.Mounts {
			mounted[m.Name] = true
		}
	}
	return all.where(func(c *container) bool {
		return slices.ContainsFunc(c.Mounts, func(m object.Mount) bool { return mounted[m.Name] && !m.ReadOnly })
	})
}
