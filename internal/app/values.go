package app

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/object"
)

// parsedValue is a flag with a parser of its own.
type parsedValue[T any] struct {
	target         *T
	text, typeName string
	parse          func(string) (T, error)
}

// Parsed makes a flag's value. It starts the target at the default, which must be valid.
func Parsed[T any](target *T, byDefault, typeName string, parse func(string) (T, error)) pflag.Value {
	v := &parsedValue[T]{target: target, typeName: typeName, parse: parse}
	if err := v.Set(byDefault); err != nil {
		panic(err)
	}
	return v
}

func (v *parsedValue[T]) String() string { return v.text }
func (v *parsedValue[T]) Type() string   { return v.typeName }

func (v *parsedValue[T]) Set(text string) error {
	value, err := v.parse(text)
	if err != nil {
		return err
	}
	*v.target = value
	v.text = text
	return nil
}

// Namespace is a flag's value that is empty, or names a namespace.
func Namespace(target *string) pflag.Value {
	return Parsed(target, "", "namespace", parseOptionalLabel)
}

// Duration is a flag's value that is not negative.
func Duration(target *time.Duration, byDefault string) pflag.Value {
	return Parsed(target, byDefault, "duration", func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < 0 {
			return 0, errors.New("give a duration such as 30s or 5m")
		}
		return d, nil
	})
}

// OneOf parses a choice, in any case.
func OneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		choice := strings.ToLower(text)
		if !slices.Contains(choices, choice) {
			return "", fmt.Errorf("use %s", strings.Join(choices, " or "))
		}
		return choice, nil
	}
}

func parseLogLevel(text string) (slog.Level, error) {
	switch strings.ToLower(text) {
	case "debug", "verbose":
		return slog.LevelDebug, nil
	case "info", "information":
		return slog.LevelInfo, nil
	case "warn", "warning":
		return slog.LevelWarn, nil
	case "error", "fatal":
		return slog.LevelError, nil
	default:
		return 0, errors.New("use debug, info, warn or error")
	}
}

func parseName(text string) (string, error) {
	if validation.IsDNS1123Subdomain(text) != nil {
		return "", invalidName(text)
	}
	return text, nil
}

func parseOptionalLabel(text string) (string, error) {
	if text != "" && validation.IsDNS1123Label(text) != nil {
		return "", invalidName(text)
	}
	return text, nil
}

func invalidName(text string) error {
	return fmt.Errorf("%q is not a valid name; use lower-case letters, digits and -", text)
}

// ParseKind reads a kind as kubectl would.
func ParseKind(text string) (object.Kind, error) {
	if text == "cm" {
		return object.KindConfigMap, nil
	}
	for _, kind := range object.MirroredKinds {
		if strings.EqualFold(text, kind.Singular()) || strings.EqualFold(text, kind.Resource()) {
			return kind, nil
		}
	}
	return "", fmt.Errorf("%q cannot be mirrored; use secret or configmap", text)
}

// parseKinds keeps the order of object.MirroredKinds.
func parseKinds(text string) ([]object.Kind, error) {
	named := sets.New[object.Kind]()
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		kind, err := ParseKind(word)
		if err != nil {
			return nil, err
		}
		named.Insert(kind)
	}
	if named.Len() == 0 {
		return nil, errors.New("use secrets, configmaps or both")
	}
	unnamed := func(kind object.Kind) bool { return !named.Has(kind) }
	return slices.DeleteFunc(slices.Clone(object.MirroredKinds), unnamed), nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number, 1 or more")
	}
	return n, nil
}
