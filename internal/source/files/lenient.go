package files

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// decoding accepts what kubectl accepts.
var decoding = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// lenient converts any scalar to any other. In Git, a field often holds a
// placeholder such as ${REPLICAS} that is only filled in on the way to the cluster.
var lenient = json.WithUnmarshalers(json.JoinUnmarshalers(
	scalar(func(text string) string { return text }),
	scalar(func(text string) bool { return text == "true" }),
	scalar(func(text string) int32 { return int32(number(text, 32)) }),
	scalar(func(text string) int64 { return number(text, 64) }),
))

// number reads a placeholder as 1, for which no rule has a finding.
func number(text string, bits int) int64 {
	if n, err := strconv.ParseInt(text, 10, bits); err == nil {
		return n
	}
	return 1
}

func scalar[T any](convert func(text string) T) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *T) error {
		if kind := decoder.PeekKind(); kind == '{' || kind == '[' || kind == 'n' {
			return errors.ErrUnsupported // left to the usual decoding
		}
		token, err := decoder.ReadToken()
		if err == nil {
			*into = convert(token.String())
		}
		return err
	})
}
