package clockwarden

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
)

// An object is stored JSON. It is no struct, so that the fields that we do not know are kept as they are.
type object map[string]any

// parseDocument gives an empty object for damaged text, which lacks whatever its caller needs.
func parseDocument(text string) (o object, _ error) {
	text = strings.TrimPrefix(text, "\ufeff")
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&o) != nil || !o.hasNumbers("version") {
		return object{}, nil
	}
	if o["version"] != json.Number("1") {
		return nil, fmt.Errorf("%w: it is of format version %v; upgrade clockwarden", ErrUnreadable, o["version"])
	}
	return o, nil
}

func (o object) String() string {
	text, _ := json.Marshal(o)
	return string(text)
}

func (o object) text(name string) string {
	text, _ := o[name].(string)
	return text
}

func (o object) lookUpNumber(name string) (int64, bool) {
	if stored, isStored := o[name].(json.Number); isStored {
		value, err := stored.Float64()
		return int64(value), err == nil && math.Abs(value) < 1<<53
	}
	value, isSet := o[name].(int64)
	return value, isSet
}

// number gives 0 if there is none.
func (o object) number(name string) int64 {
	if value, isNumber := o.lookUpNumber(name); isNumber {
		return value
	}
	return 0
}

func (o object) hasNumbers(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { _, isNumber := o.lookUpNumber(name); return !isNumber })
}

// child gives an empty object if there is none.
func (o object) child(name string) object {
	switch child := o[name].(type) {
	case object:
		return child
	case map[string]any:
		return child
	}
	return object{}
}

// A list that is absent is sound, and empty.
func (o object) list(name string, isSound func(object) bool) (list []object, isListSound bool) {
	items, isList := o[name].([]any)
	for _, item := range items {
		each, _ := item.(map[string]any)
		if list = append(list, each); !isSound(each) {
			return nil, false
		}
	}
	return list, isList || o[name] == nil
}
