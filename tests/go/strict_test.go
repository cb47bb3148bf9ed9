// Package sdk holds the mock to the official Go SDK. tests/python/test_go.py starts the server and runs these.
package sdk

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/respjson"
)

// Where recordings show that the service departs from the SDK's types, and the mock follows them.
var knownDepartures = []string{
	"BetaEnvironment.state is unknown",
	"BetaManagedAgentsMemoryStore.archived_at is missing",
	"PageCursor.prefixes is unknown",
}

// problemsOf lists what the SDK's types do not allow. The SDK itself accepts anything, and only notes it in `JSON`.
func problemsOf(value reflect.Value) (problems []string) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !value.IsNil() {
			return problemsOf(value.Elem())
		}
	case reflect.Slice:
		for index := range value.Len() {
			problems = append(problems, problemsOf(value.Index(index))...)
		}
	case reflect.Struct:
		if asVariant := value.MethodByName("AsAny"); asVariant.IsValid() {
			if variant := asVariant.Call(nil)[0]; !variant.IsNil() {
				return problemsOf(variant)
			}
			return []string{fmt.Sprintf("%s has no variant %v", value.Type().Name(), value.FieldByName("Type"))}
		}
		if value.FieldByName("JSON").IsValid() {
			return problemsOfFields(value)
		}
	}
	return problems
}

func problemsOfFields(object reflect.Value) (problems []string) {
	add := func(key, problem string) {
		name, _, _ := strings.Cut(object.Type().Name(), "[")
		if text := fmt.Sprintf("%s.%s %s", name, key, problem); !slices.Contains(knownDepartures, text) {
			problems = append(problems, text)
		}
	}
	notes := object.FieldByName("JSON")
	if extra := notes.FieldByName("ExtraFields"); extra.IsValid() && !object.FieldByName("ExtraFields").IsValid() {
		for _, key := range extra.MapKeys() {
			add(key.String(), "is unknown")
		}
	}
	for _, field := range reflect.VisibleFields(object.Type()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" || key == "-" {
			continue
		}
		note := notes.FieldByName(field.Name).Interface().(respjson.Field)
		value, constant := object.FieldByIndex(field.Index), field.Tag.Get("default")
		switch {
		case note.Raw() == respjson.Omitted && (strings.Contains(field.Tag.Get("api"), "required") || constant != ""):
			add(key, "is missing")
		case note.Raw() == respjson.Omitted || note.Raw() == respjson.Null:
		case !note.Valid() || (constant != "" && fmt.Sprint(value) != constant) || isCoerced(value, note.Raw()):
			add(key, "has a wrong value")
		default:
			problems = append(problems, problemsOf(value)...)
		}
	}
	return problems
}

// The SDK turns a number into a string, and the other way round, with no note of it.
func isCoerced(value reflect.Value, raw string) bool {
	isScalar := value.Kind() == reflect.String || value.Kind() == reflect.Bool || value.CanInt() || value.CanFloat()
	return isScalar && (value.Kind() == reflect.String) != strings.HasPrefix(raw, `"`)
}

var problemsSeen []string

// checked takes the results of a call. It stops at an error, and notes how the response breaks the SDK's types.
func checked[T any](response T, err error) T {
	if err != nil {
		panic(err)
	}
	problemsSeen = append(problemsSeen, problemsOf(reflect.ValueOf(response))...)
	return response
}

func TestMain(m *testing.M) {
	status := m.Run()
	slices.Sort(problemsSeen)
	for _, problem := range slices.Compact(problemsSeen) {
		fmt.Println(problem)
		status = 1
	}
	os.Exit(status)
}

// from fills one of the SDK's types, so that a request's body is what the SDK writes, and not this text.
func from[T any](format string, values ...any) (filled T) {
	if err := json.Unmarshal(fmt.Appendf(nil, format, values...), &filled); err != nil {
		panic(err)
	}
	return filled
}

func TestTheCheckFindsEachKindOfWrongResponse(t *testing.T) {
	const idle = `{"type": "session.status_idle", "id": "a", "processed_at": "2026-01-02T03:04:05Z", "stop_details": null, "stop_reason": {"type": "end_turn"}}`
	for _, change := range [][3]string{
		{`"id"`, `"id"`, ""},
		{`"id": "a",`, ``, "id is missing"},
		{`"id": "a"`, `"id": "a", "novel": 1`, "novel is unknown"},
		{`"id": "a"`, `"id": 1`, "id has a wrong value"},
		{`2026-01-02T03:04:05Z`, `yesterday`, "processed_at has a wrong value"},
		{`end_turn`, `novel`, "has no variant novel"},
	} {
		event := from[anthropic.BetaManagedAgentsSessionEventUnion]("%s", strings.Replace(idle, change[0], change[1], 1))
		found := strings.Join(problemsOf(reflect.ValueOf(event)), "\n")
		if !strings.HasSuffix(found, change[2]) || (found == "") != (change[2] == "") {
			t.Errorf("for %q, want %q and got %q", change[1], change[2], found)
		}
	}
}
