package runner

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/shell"
)

// StateFile returns where a Gitea or Forgejo runner's container keeps .runner, or "" if that is decided at run time.
// Where a script or config file could not be read, it returns the usual place, and StateUncertain is set.
func (w *Workload) StateFile(c *object.Container) string {
	if file, ok := w.Annotations.Get(object.StateFileAnnotation); ok {
		return path.Clean(file)
	}
	if file, found := w.stateFiles[c]; found {
		return file
	}
	return statePath(shell.New(c), c.WorkingDir, envWord(c, shell.New(c), stateEnvs...))
}

var stateEnvs = []string{"GITEA_RUNNER_REGISTRATION_FILE", "RUNNER_STATE_FILE", "GITEA_RUNNER_FILE"}

// envWord returns the word for the first of the variables that env or the script sets, or "".
func envWord(c *object.Container, script *shell.Script, names ...string) string {
	for _, name := range names {
		if c.Sets(name) || script.Assigns(name) {
			return shell.Variable(name)
		}
	}
	return ""
}

// statePath joins the words for the working directory and the file. Either may be empty.
func statePath(script *shell.Script, directoryWord, fileWord string) string {
	directory, directoryKnown := script.Expand(directoryWord)
	switch file, known := script.Expand(fileWord); {
	case path.IsAbs(file):
		return path.Clean(file)
	case known && directoryKnown:
		return path.Join(cmp.Or(directory, "/data"), cmp.Or(file, ".runner"))
	}
	return ""
}

func (a *analysis) findState() {
	if a.StateUncertain = a.Flavor == Custom; !a.Flavor.isAct() {
		return
	}
	a.stateFiles = make(map[*object.Container]string, len(a.runners))
	for _, c := range a.runners {
		file, certain := c.stateFile()
		a.stateFiles[c.Container], a.StateUncertain = file, a.StateUncertain || !certain || file == ""
	}
}

// stateSetting matches the key runner.file in a config file. No other key has that name.
var stateSetting = regexp.MustCompile(`(?m)^[^#\n]*\bfile["']?:\s*["']?([^\s"',}]*)`)

func (c *container) stateFile() (file string, certain bool) {
	main := c.mainCall()
	if c.does(verbServe) {
		main = c.firstCall(verbServe)
	}
	directory, config := main.directory, main.Flag("--config", "-c")
	switch {
	case main.verb != 0: // a variable may hold more flags
		certain = config != "" || main.verb != verbServe || !slices.ContainsFunc(main.Words, isVariable)
	case c.runsGiteasScript():
		directory, certain = "/data", true
	default:
		directory = cmp.Or(c.directory, c.WorkingDir)
	}
	file = envWord(c.Container, c.Script, stateEnvs...)
	config = cmp.Or(config, envWord(c.Container, c.Script, "CONFIG_FILE"))
	var text string
	if name, known := c.Expand(config); known && c.open != nil {
		text = c.open(name)
	}
	if setting := stateSetting.FindStringSubmatch(text); setting != nil {
		file = setting[1]
	}
	file = statePath(c.Script, directory, file)
	mayBeSubshell := c.directory != "" && c.volumeOf(file) == "" // as in (cd /tmp; wget ...)
	return file, certain && !mayBeSubshell && (config == "" || text != "")
}

func isVariable(word string) bool { return !shell.IsLiteral(word) }

// runsGiteasScript reports whether the container starts the run.sh of Gitea's image, which changes to /data.
func (c *container) runsGiteasScript() bool {
	isOther := func(file string) bool { return path.Base(file) != "run.sh" || c.volumeOf(file) != "" }
	return c.image.official && c.image.flavor == Gitea &&
		(len(c.Command) == 0 || len(c.scriptFiles) > 0 && !slices.ContainsFunc(c.scriptFiles, isOther))
}

const maxPathBytes = 4096

// changeDirectory returns the word for the working directory after a cd.
func changeDirectory(from, to string) string {
	switch {
	case to == "", to == "cd", to == "-", to[0] == '~':
		return "$HOME" // or another place that the manifest does not show
	case path.IsAbs(to), isVariable(to[:1]):
		return to
	case len(from) > maxPathBytes: // it is unknown already, and a script of nothing but cd would take quadratic time
		return from
	}
	return cmp.Or(from, "/data") + "/" + to
}
