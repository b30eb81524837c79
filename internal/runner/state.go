package runner

import (
	"cmp"
	"path"
	"regexp"

	"runnergate.io/runnergate/internal/object"
)

// StateMayMove reports whether a script or a config file that was read may put .runner on another
// volume than StateFile says, or in a directory for each pod. Most leave it where it is.
func (w *Workload) StateMayMove() bool { return w.stateMayMove }

// stateSetting matches the key runner.file in a config file. No other key has that name.
var stateSetting = regexp.MustCompile(`(?m)^[^#\n]*\bfile["']?:\s*["']?([^\s"',}]*)`)

func (a *analysis) mayMoveState(c *container) bool {
	if _, named := a.Annotations[object.StateFileAnnotation]; named {
		return false
	}
	isElsewhere := func(word string) bool {
		place, known := c.Expand(word)
		usual := a.StateFile(c.Container)
		if !path.IsAbs(place) {
			place = path.Join(path.Dir(usual), place)
		}
		return !known || c.volumeOf(place) != c.volumeOf(usual)
	}
	if moves := c.directory != "" && isElsewhere(c.directory); moves || c.open == nil {
		return moves
	}
	config, _ := c.Expand(cmp.Or(c.mainCall().Flag("--config", "-c"), c.Variable("CONFIG_FILE").Value))
	setting := stateSetting.FindStringSubmatch(c.open(config))
	return setting != nil && isElsewhere(setting[1])
}
