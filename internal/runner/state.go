package runner

import (
	"cmp"
	"path"
	"regexp"

	"runnergate.io/runnergate/internal/object"
)

// StatePlace is where a runner's scripts and config file may put .runner, compared with what StateFile returns.
type StatePlace uint8

// The places, from the nearest to the furthest.
const (
	StateAsUsual       StatePlace = iota
	StateUncertain                // another path on the same volume, or wherever an unread file says
	StateOnOtherVolume            // or in a directory for each pod
)

// stateSetting matches the key runner.file in a config file. No other key has that name.
var stateSetting = regexp.MustCompile(`(?m)^[^#\n]*\bfile["']?:\s*["']?([^\s"',}]*)`)

func (a *analysis) findState() (furthest StatePlace) {
	if _, named := a.Annotations[object.StateFileAnnotation]; named || !a.Flavor.isAct() {
		return StateAsUsual
	}
	for _, c := range a.runners {
		furthest = max(furthest, a.statePlace(c, c.directory), a.configuredState(c))
	}
	return furthest
}

func (a *analysis) configuredState(c *container) StatePlace {
	var text string
	config := cmp.Or(c.mainCall().Flag("--config", "-c"), c.Variable("CONFIG_FILE").Value)
	if c.open != nil {
		file, _ := c.Expand(config)
		text = c.open(file)
	}
	if setting := stateSetting.FindStringSubmatch(text); setting != nil {
		return a.statePlace(c, setting[1])
	}
	if text == "" && (config != "" || c.Sets("CONFIG_FILE", "GITEA_RUNNER_FILE")) {
		return StateUncertain
	}
	return StateAsUsual
}

// statePlace judges a word that names the state file or the working directory.
func (a *analysis) statePlace(c *container, word string) StatePlace {
	if word == "" {
		return StateAsUsual
	}
	usual := a.StateFile(c.Container)
	place, known := c.Expand(word)
	if !path.IsAbs(place) {
		place = path.Join(path.Dir(usual), place)
	}
	switch place = path.Clean(place); {
	case !known || c.volumeOf(place) != c.volumeOf(usual):
		return StateOnOtherVolume
	case place != usual && place != path.Dir(usual):
		return StateUncertain
	}
	return StateAsUsual
}
