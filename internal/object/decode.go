package object

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// FieldOf returns the path of the field that had the wrong type, or "".
func FieldOf(err error) string {
	wrongType, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return ""
	}
	return strings.Join(slices.Collect(wrongType.JSONPointer.Tokens()), ".")
}

// DecodeError says where decoding failed without quoting the input, which may hold a secret.
func DecodeError(err error) error {
	if _, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("field %q has a value of the wrong type", FieldOf(err))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the JSON is broken or cut short at byte %d", syntax.ByteOffset)
	}
	return err
}

// Unread takes the place of a large field that nothing reads. The decoder checks
// it as one value, which takes half as long as its token-by-token skip of an unknown field.
type Unread struct{}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (*Unread) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	_, err := decoder.ReadValue()
	return err
}
