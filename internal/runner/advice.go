package runner

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

// LiteralToken returns the field that spells out a credential, or "".
func (w *Workload) LiteralToken() string { return w.literalToken }

// OneShotInit returns the field of an init container that registers for one job only, or "".
func (w *Workload) OneShotInit() string { return w.oneShotInit }

func (w *analysis) findLiteralToken() string {
	isLiteral := func(text string) bool { return text != "" && !strings.ContainsAny(text, "$`") }
	for _, c := range w.RunnerContainers() {
		for i, env := range c.Env {
			isSlot := c.Container == w.Registration.Slot.Container && env.Name == w.Registration.Slot.Env
			if (isSlot || env.Name == "ACCESS_TOKEN" && w.Flavor == GitHub) && isLiteral(env.Value) {
				return w.PodField(c.Field() + ".env[" + strconv.Itoa(i) + "].value")
			}
		}
	}
	for _, r := range w.runners {
		for _, c := range r.calls {
			if token, _ := c.flag("--token"); c.verb == verbRegister && isLiteral(token) {
				return w.commandField(r.Placed)
			}
		}
	}
	return ""
}

func (w *analysis) findOneShotInit() string {
	oneShot := func(c call) bool {
		return c.verb == verbRegister && c.has("--ephemeral") && !slices.Contains(c.command, "--ephemeral=false")
	}
	for _, r := range w.runners {
		if !r.LongRunning() && slices.ContainsFunc(r.calls, oneShot) {
			return w.commandField(r.Placed)
		}
	}
	return ""
}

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
	if !w.Flavor.ForGitHub() {
		return "", ""
	}
	_, tag := object.SplitImage(w.Pod.Image)
	if m := runnerVersion.FindStringSubmatch(tag); m != nil {
		return m[1], w.PodField("image")
	}
	for _, c := range slices.Backward(w.RunnerContainers()) {
		if m := runnerVersion.FindStringSubmatch(c.Tag()); m != nil {
			return m[1], w.PodField(c.Field() + ".image")
		}
	}
	return "", ""
}
