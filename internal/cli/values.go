package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// parsedValue is a flag with a parser of its own.
type parsedValue[T any] struct {
	target     *T
	text, kind string
	parse      func(string) (T, error)
}

// parsed starts the target at its default, which must be valid.
func parsed[T any](target *T, text, kind string, parse func(string) (T, error)) pflag.Value {
	v := &parsedValue[T]{target: target, kind: kind, parse: parse}
	if err := v.Set(text); err != nil {
		panic(err)
	}
	return v
}

func (v *parsedValue[T]) String() string { return v.text }
func (v *parsedValue[T]) Type() string   { return v.kind }

func (v *parsedValue[T]) Set(text string) error {
	value, err := v.parse(text)
	if err == nil {
		*v.target, v.text = value, text
	}
	return err
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(choices, text) {
			return "", fmt.Errorf("use %s", strings.Join(choices, " or "))
		}
		return text, nil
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

func name(check func(string) []string) func(string) (string, error) {
	return func(text string) (string, error) {
		if check(text) != nil {
			return "", fmt.Errorf("%q is not a valid name; use lower-case letters, digits and -", text)
		}
		return text, nil
	}
}

func optionalName(check func(string) []string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text == "" {
			return "", nil
		}
		return name(check)(text)
	}
}

func parseKind(text string) (rules.Kind, error) {
	for _, kind := range rules.MirroredKinds {
		if slices.Contains([]string{kind.Singular(), kind.Resource()}, strings.ToLower(text)) || kind == rules.KindConfigMap && text == "cm" {
			return kind, nil
		}
	}
	return "", fmt.Errorf("%q cannot be mirrored; use secret or configmap", text)
}

// parseKinds keeps the order of rules.MirroredKinds.
func parseKinds(text string) ([]rules.Kind, error) {
	named := map[rules.Kind]bool{}
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		kind, err := parseKind(word)
		if err != nil {
			return nil, err
		}
		named[kind] = true
	}
	if len(named) == 0 {
		return nil, errors.New("use secrets, configmaps or both")
	}
	return slices.DeleteFunc(slices.Clone(rules.MirroredKinds), func(kind rules.Kind) bool { return !named[kind] }), nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("give a duration such as 30s or 5m")
	}
	return d, nil
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number, 1 or more")
	}
	return n, nil
}
