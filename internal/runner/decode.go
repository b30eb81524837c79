package runner

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// DecodeError says where decoding failed without quoting the input, which may hold a secret.
func DecodeError(err error) error {
	if wrongType, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("field %q has a value of the wrong type", strings.ReplaceAll(strings.TrimPrefix(string(wrongType.JSONPointer), "/"), "/", "."))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the JSON is broken or cut short at byte %d", syntax.ByteOffset)
	}
	return err
}
