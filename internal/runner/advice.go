package runner

import (
	"cmp"
	"regexp"
	"strconv"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// LiteralToken returns the field that spells out a credential, or "".
func (w *Workload) LiteralToken() string { return w.literalToken }

// Registers reports whether the manifest shows a command that registers the runner, wherever its token is from.
func (w *Workload) Registers() bool { return w.registers }

// OneShotInit returns the field of an init container that registers for one job only, or "".
func (w *Workload) OneShotInit() string { return w.oneShotInit }

// findMistakes sets what LiteralToken and OneShotInit return.
func (a *analysis) findMistakes() {
	for _, c := range a.runnerContainers {
		for i, env := range c.Env {
			isCredential := a.Registration.Slot == Slot{c, env.Name} || env.Name == "ACCESS_TOKEN" && a.Flavor == GitHub
			if isCredential && isLiteral(env.Value) && a.literalToken == "" {
				a.literalToken = a.PodField(c.Field() + ".env[" + strconv.Itoa(i) + "].value")
			}
		}
	}
	for _, c := range a.runners {
		for _, found := range c.calls {
			if found.verb == verbRegister {
				a.readRegisterCall(c, found)
			}
		}
	}
}

func (a *analysis) readRegisterCall(c *container, register call) {
	if a.registers = true; isLiteral(register.Flag("--token")) {
		a.literalToken = cmp.Or(a.literalToken, a.commandField(c.Placed))
	}
	if !c.LongRunning() && register.Has("--ephemeral") && register.Flag("--ephemeral") != "false" {
		a.oneShotInit = cmp.Or(a.oneShotInit, a.commandField(c.Placed))
	}
}

func isLiteral(text string) bool { return text != "" && shell.IsLiteral(text) }

func (w *Workload) commandField(c object.Placed) string {
	if len(c.Args) > 0 {
		return w.PodField(c.Field() + ".args")
	}
	return w.PodField(c.Field() + ".command")
}

// Runner versions are 2.NNN.N. An image's own version, such as 2.1.0, is not one.
var runnerVersion = regexp.MustCompile(`^v?(2\.\d{3}\.\d+)(?:$|-)`)

// GitHubVersion returns the version of GitHub's runner that an image's tag names, and its field.
func (w *Workload) GitHubVersion() (version, field string) {
	find := func(image, imageField string) {
		_, tag := object.SplitImage(image)
		if m := runnerVersion.FindStringSubmatch(tag); m != nil && w.Flavor.ForGitHub() {
			version, field = m[1], w.PodField(imageField)
		}
	}
	for _, c := range w.runnerContainers {
		find(c.Image, c.Field()+".image")
	}
	find(w.Pod.Image, "image") // legacy ARC's own field wins
	return version, field
}
