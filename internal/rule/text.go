package rule

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"runnergate.io/runnergate/internal/runner"
)

const maxQuoted = 160

// quote makes a user's text safe to show on one line.
func quote(text string) string {
	if len(text) > maxQuoted {
		text = strings.ToValidUTF8(text[:maxQuoted], "") + "..."
	}
	return strconv.Quote(text)
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/-]*$`)

// word makes a name one word of a shell command. Names read from files, or
// before validation, may hold anything.
func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	escaped := strconv.Quote(text)
	if strings.HasPrefix(text, "-") {
		escaped = `" ` + escaped[1:] // so that it cannot be a flag
	}
	return "'" + strings.ReplaceAll(escaped[1:len(escaped)-1], "'", `'\''`) + "'"
}

// kubectl returns an indented command about one object, with its arguments.
func kubectl(verb string, object corev1.ObjectReference, args ...string) string {
	words := []string{"  kubectl"}
	if object.Namespace != "" {
		words = append(words, "-n", word(object.Namespace))
	}
	return strings.Join(append(append(words, verb, resourceOf(object), word(object.Name)), args...), " ")
}

// resourceOf names a kind for kubectl, with its group unless it is built in.
func resourceOf(object corev1.ObjectReference) string {
	switch group := object.GroupVersionKind().Group; {
	case object.Kind == "PersistentVolume":
		return "pv"
	case object.Kind == runner.KindClaim:
		return "pvc"
	case strings.Contains(group, "."):
		return word(strings.ToLower(object.Kind) + "." + group)
	}
	return word(strings.ToLower(object.Kind))
}

// annotationYAML shows an annotation in its place in the subject's manifest.
func annotationYAML(s *Subject, key, value string) string {
	return annotationAt(s.AnnotationsField(), key, value)
}

func annotationAt(field, key, value string) string {
	var yaml []string
	indent := "  "
	for name := range strings.SplitSeq(field, ".") {
		yaml = append(yaml, indent+name+":")
		indent += "  "
	}
	return lines(append(yaml, indent+key+": "+strconv.Quote(value))...)
}

// lines joins the parts that are not empty.
func lines(each ...string) string {
	return strings.Join(slices.DeleteFunc(each, func(line string) bool { return line == "" }), "\n")
}

// list joins names as a sentence does.
func list(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

func age(now, then time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) }

// Count puts a number before a noun, which takes an s unless there is one.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
