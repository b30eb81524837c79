package object

import (
	"bytes"
	"hash/maphash"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/api/resource"
)

var digestSeed = maphash.MakeSeed()

// digest hashes what a pod template means, in one pass and without building a tree.
// A custom resource is stored as it was sent, and a controller's typed update
// then respells quantities, drops zero values and adds empty ones. None of that changes the digest.
func digest(template jsontext.Value, skipNodeSelection bool) uint64 {
	d := digester{jsontext.NewDecoder(bytes.NewBuffer(template)), skipNodeSelection}
	return d.value("", "")
}

type digester struct {
	*jsontext.Decoder
	skipNodeSelection bool
}

// value hashes the next value, which is the member key of parent, or a list's
// item if key is empty. It returns 0 for one that means the same as its absence.
func (d digester) value(parent, key string) (sum uint64) {
	token, err := d.ReadToken()
	if err != nil { // the template is absent: it has been decoded once already, so it is valid
		return 0
	}
	switch token.Kind() {
	case '{':
		for d.PeekKind() == '"' {
			name, _ := d.ReadToken()
			sum += d.member(key, name.String()) // adding makes the members' order irrelevant
		}
	case '[':
		for kind := d.PeekKind(); kind != ']' && kind != 0; kind = d.PeekKind() {
			sum = maphash.Comparable(digestSeed, [2]uint64{sum, d.value(key, "")})
		}
	default:
		return digestScalar(parent, key, token)
	}
	_, _ = d.ReadToken() // the closing bracket
	return sum
}

func (d digester) member(parent, key string) uint64 {
	value := d.value(parent, key)
	selectsNodes := parent == "spec" && key == "nodeSelector" ||
		parent == "nodeAffinity" && key == "requiredDuringSchedulingIgnoredDuringExecution"
	if value == 0 || selectsNodes && d.skipNodeSelection || parent == "annotations" && isExceptionKey(key) {
		return 0
	}
	return maphash.Comparable(digestSeed, [2]uint64{maphash.String(digestSeed, key), value})
}

func digestScalar(parent, key string, token jsontext.Token) uint64 {
	text := token.String()
	switch parent {
	case "labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options":
		key = "" // these maps have the user's own keys, and keep empty values as a list does
	case "requests", "limits", "overhead":
		key, text = "", canonicalQuantity(text)
	}
	if key == "sizeLimit" || key == "divisor" {
		text = canonicalQuantity(text)
	}
	if token.Kind() == 'n' || isOmitted(key, text) {
		return 0
	}
	return maphash.String(digestSeed, text)
}

// isOmitted reports whether a field of the Go types cannot distinguish a value from none.
// The other booleans and numbers are pointers, so runAsUser: 0 and privileged: false do count.
func isOmitted(key, text string) bool {
	switch key {
	case "", "storageClassName":
		return false
	case "readOnly", "stdin", "stdinOnce", "tty", "hostNetwork", "hostPID", "hostIPC",
		"chapAuthDiscovery", "chapAuthSession", "sslEnabled":
		return text == "false"
	case "divisor", "hostPort", "partition",
		"initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold":
		return text == "0"
	}
	return text == ""
}

// ordinaryQuantity leaves out long numbers and large exponents, which are slow to parse.
var ordinaryQuantity = regexp.MustCompile(`^[\d.+]{1,24}([a-zA-Z]{0,2}|[eE][+-]?\d{1,2})$`)

// canonicalQuantity gives equal quantities, such as 0.5 and 500m, the same text.
func canonicalQuantity(text string) string {
	if !ordinaryQuantity.MatchString(text) {
		return text
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return text
	}
	if quantity.IsZero() {
		return "0"
	}
	digits, exponent := quantity.AsCanonicalBytes(nil)
	return string(digits) + "e" + strconv.Itoa(int(exponent))
}
