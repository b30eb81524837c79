package shell

import (
	"slices"
	"strings"
)

// Command is one simple command.
type Command struct {
	Words
	// Program is the base name of what it starts, past wrappers such as exec and tini.
	// It is empty for a function or an inline script, whose own commands are visited.
	Program string
	Output  string // the file that its output is redirected to
}

// Words is a command line, or a part of one.
type Words []string

var (
	wrappers = strings.Fields("exec sudo env timeout nohup tini dumb-init busybox")
	shells   = strings.Fields("sh bash ash dash zsh su runuser")
	// utilities may name a runner in their arguments, but never become one.
	utilities = strings.Fields(`: [ test true false set cd exit return break continue trap wait read umask command which
		echo printf sleep cat tee tail head grep sed awk cut tr jq yq base64 envsubst date hostname id
		ls cp mv rm ln mkdir touch chmod chown install find du df tar rsync pgrep pkill pidof kill
		unset shift seq sort wc stat sync rmdir mktemp basename dirname uname whoami chgrp gzip getent ping
		curl wget nc nslookup ssh git apk apt-get update-ca-certificates
		docker dockerd dockerd-entrypoint.sh podman kubectl helm gh tea`)
)

// IsUtility reports whether the command is a common tool, such as cp or curl.
func (c Command) IsUtility() bool { return slices.Contains(utilities, c.Program) }

// split separates the program and its arguments from the wrappers, flags, assignments and durations before it.
func (w Words) split() (before Words, program string, args Words) {
	for i, word := range w {
		isNumber := strings.Trim(word, "0123456789") == ""
		if !isNumber && !IsFlag(word) && !isAssignment(word) && !slices.Contains(wrappers, BaseName(word)) {
			return w[:i], BaseName(word), w[i+1:]
		}
	}
	return w, "", nil
}

// scriptIndex returns the index of the script that the command hands to a shell, or -1.
func (c Command) scriptIndex() int {
	if c.IsUtility() {
		return -1 // as in kubectl exec, the script runs somewhere else
	}
	var shell, next bool
	for i, word := range c.Words {
		switch {
		case next && !IsFlag(word) && (shell || hasBlank(word)) && word != "pipefail":
			return i
		case word == "eval", strings.EqualFold(word, "-Command"), strings.EqualFold(word, "/C"),
			IsFlag(word) && !strings.HasPrefix(word, "--") && strings.Contains(word, "c"):
			next = true
		case !next:
			shell = shell || isShell(word)
		}
	}
	return -1
}

// index returns the first of the words that is one of the names, with or without "=value", or -1.
func (w Words) index(names []string) int {
	return slices.IndexFunc(w, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains(names, name)
	})
}

// Has reports whether there is any of the flags or words.
func (w Words) Has(names ...string) bool { return w.index(names) >= 0 }

// Flag returns the value of the first of the flags, given as "--flag value" or "--flag=value", or "".
func (w Words) Flag(names ...string) (value string) {
	if i := w.index(names); i >= 0 {
		_, value, _ = strings.Cut(w[i], "=")
		if !strings.Contains(w[i], "=") && i+1 < len(w) {
			value = w[i+1]
		}
	}
	return value
}

// BaseName returns the last element of a Linux or Windows path.
func BaseName(file string) string {
	return file[max(strings.LastIndexByte(file, '/'), strings.LastIndexByte(file, '\\'))+1:]
}

// IsFlag reports whether a word starts with a dash.
func IsFlag(word string) bool { return strings.HasPrefix(word, "-") }

// ScriptFiles returns the words that name a shell script.
func (w Words) ScriptFiles() []string {
	return slices.DeleteFunc(slices.Clone(w), func(word string) bool { return !strings.HasSuffix(word, ".sh") })
}

func hasBlank(word string) bool { return strings.ContainsAny(word, " \t\n") }
func isShell(word string) bool  { return slices.Contains(shells, BaseName(word)) }

func isWindowsShell(word string) bool {
	name := strings.TrimSuffix(strings.ToLower(BaseName(word)), ".exe")
	return slices.Contains([]string{"pwsh", "powershell", "cmd"}, name)
}

func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && name != "" && !strings.ContainsAny(name, "-/$ \t\n")
}
