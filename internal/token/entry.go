package token

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/scope"
)

// annotationPrefix and a key name the annotation that describes the key.
const annotationPrefix = "token.runnergate.io/"

// entry is one key of the Secret with its annotation. Times are Unix seconds, or 0.
type entry struct {
	value       string // empty if absent, blank, or not the token that the annotation describes
	id          int64  // of the repository or owner
	expires     int64  // by the forge's clock
	unusedSince int64
	writer      int64 // when the replica that wrote it started
}

// lasts reports whether the token is known to be good for longer than life.
func (e entry) lasts(now time.Time, life time.Duration) bool {
	return e.value != "" && e.expires > now.Add(life).Unix()
}

// annotation formats an entry like "home/acme/widgets id=7 sum=1f2e3d4c by=1893592800 expires=2030-01-02T15:04:05Z".
// All of a Secret's annotations must fit in 256 KiB, so it is terse.
func (e entry) annotation(t scope.Target) string {
	annotation := fmt.Sprintf("%s/%s id=%d sum=%08x by=%d", t.Forge, t.Scope, e.id, checksum([]byte(e.value)), e.writer)
	if e.expires != 0 {
		annotation += " expires=" + time.Unix(e.expires, 0).UTC().Format(time.RFC3339)
	}
	if e.unusedSince != 0 {
		annotation += " unused-since=" + time.Unix(e.unusedSince, 0).UTC().Format(time.RFC3339)
	}
	return annotation
}

// entryOf reads a key. Anyone in the namespace may have edited the Secret, so
// whatever does not parse counts as absent, and the key is then renewed.
func entryOf(secret *corev1.Secret, key string) entry {
	var e entry
	for field := range strings.SplitSeq(secret.Annotations[annotationPrefix+key], " ") {
		switch name, text, _ := strings.Cut(field, "="); name {
		case "id":
			e.id, _ = strconv.ParseInt(text, 10, 64)
		case "by":
			e.writer, _ = strconv.ParseInt(text, 10, 64)
		case "expires":
			e.expires = parseTime(text)
		case "unused-since":
			e.unusedSince = parseTime(text)
		case "sum":
			if sum, err := strconv.ParseUint(text, 16, 32); err == nil && uint32(sum) == checksum(secret.Data[key]) {
				e.value = string(secret.Data[key])
			}
		}
	}
	return e
}

// targetsOf returns the keys that runnergate wrote. It never changes the others.
func targetsOf(secret *corev1.Secret) map[string]scope.Target {
	targets := map[string]scope.Target{}
	for name, annotation := range secret.Annotations {
		key, ours := strings.CutPrefix(name, annotationPrefix)
		subject, _, _ := strings.Cut(annotation, " ")
		forgeName, scopeName, _ := strings.Cut(subject, "/")
		s, err := scope.Parse(scopeName)
		if target := (scope.Target{Forge: forgeName, Scope: s}); ours && err == nil && target.Key() == key {
			targets[key] = target
		}
	}
	return targets
}

// checksum ties an annotation to its token, and is too short to give the token away.
func checksum(value []byte) uint32 {
	sum := sha256.Sum256(value)
	return binary.BigEndian.Uint32(sum[:])
}

func parseTime(text string) int64 {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0
	}
	return t.Unix()
}
