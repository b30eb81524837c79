package runner

import (
	"cmp"
	"regexp"
	"strconv"

	"runnergate.io/runnergate/internal/object"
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
			if isCredential && isToken(env.Value) && a.literalToken == "" {
				a.literalToken = a.PodField(c.Field() + ".env[" + strconv.Itoa(i) + "].value")
			}
		}
	}
	for _, c := range a.runners {
		for _, found := range c.calls {
			switch found.verb {
			case verbRegister:
				a.readRegisterCall(c, found)
			case verbAdopt:
				a.readCredential(c, found.Flag("--secret"))
			default:
			}
		}
	}
}

func (a *analysis) readRegisterCall(c *container, register call) {
	a.registers = true
	a.readCredential(c, register.Flag("--token", "--pat"))
	if !c.LongRunning() && register.Has("--ephemeral") && register.Flag("--ephemeral") != "false" {
		a.oneShotInit = cmp.Or(a.oneShotInit, a.commandField(c.Placed))
	}
}

// readCredential notes a flag's value if it spells out a credential, or names a variable that does.
func (a *analysis) readCredential(c *container, word string) {
	if isToken(word) {
		a.literalToken = cmp.Or(a.literalToken, a.commandField(c.Placed))
	} else if name, _ := c.Source(word); isToken(c.Variable(name).Value) {
		a.literalToken = cmp.Or(a.literalToken, a.EnvField(c.Placed, name)+".value")
	}
}

// tokenText allows base64, but no reference that another tool fills in, such as vault:PATH#KEY or <path:PATH>.
var tokenText = regexp.MustCompile(`^\s*[\w.+/=-]+\s*$`)

func isToken(text string) bool { return text != "" && tokenText.MatchString(text) }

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
