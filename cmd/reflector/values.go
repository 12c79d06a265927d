package main

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/pflag"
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
