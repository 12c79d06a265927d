package app

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/manifest"
)

// The variables that emberstack's chart sets.
const (
	upstreamLogLevel     = "ES_Serilog__MinimumLevel__Default"
	upstreamExcluded     = "ES_Reflector__Watcher__ExcludedNamespaces"
	upstreamWatchTimeout = "ES_Reflector__Watcher__Timeout"
	// SkipTLSVerifyVariable has no flag.
	SkipTLSVerifyVariable = "ES_Ignite__KubernetesClient__SkipTlsVerify"
)

// variablesFor lists the variables that can set a flag, the strongest first.
func variablesFor(flag string) []string {
	own := "REFLECTOR_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	switch flag {
	case "help", "version":
		return nil
	case "log-level":
		return []string{own, upstreamLogLevel}
	case "excluded-namespaces":
		return []string{own, upstreamExcluded}
	default:
		return []string{own}
	}
}

// Complete fills from the environment what the command line left out, and reads --sources-file.
// A blank variable is the same as none.
func (o *Options) Complete(flags *pflag.FlagSet, getenv func(string) string) error {
	lookup := func(name string) string { return strings.TrimSpace(getenv(name)) }
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, name := range variablesFor(flag.Name) {
			value := lookup(name)
			if value == "" || flag.Changed {
				continue
			}
			if name == upstreamExcluded {
				value = o.onlyGlobs(value)
			}
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	errs = append(errs, o.setSkipTLSVerify(lookup(SkipTLSVerifyVariable)))
	errs = append(errs, o.shortenWatchTimeout(lookup(upstreamWatchTimeout)))
	errs = append(errs, o.readSourcesFile())
	o.Cluster.CallTimeout = o.callTimeout()
	return errors.Join(errs...)
}

// onlyGlobs leaves out the entries that match nothing in emberstack's controller either.
// That controller accepts such entries, so ours warns and starts.
func (o *Options) onlyGlobs(text string) string {
	globs, others := config.SplitGlobs(text)
	for _, entry := range others {
		o.Warnings = append(o.Warnings, fmt.Sprintf(
			"%s: %s is not a glob, so it excludes no namespace; use letters, digits, -, * and ?, as in kube-*",
			upstreamExcluded, display.Quote(entry)))
	}
	return strings.Join(globs, ",")
}

func (o *Options) setSkipTLSVerify(value string) error {
	if value == "" {
		return nil
	}
	skip, err := OneOf("true", "false")(value)
	if err != nil {
		return fmt.Errorf("%s: invalid value %q: %w", SkipTLSVerifyVariable, value, err)
	}
	o.Cluster.SkipTLSVerify = skip == "true"
	return nil
}

func (o *Options) shortenWatchTimeout(value string) error {
	if value == "" {
		return nil
	}
	// Helm renders large numbers with an exponent.
	seconds, err := strconv.ParseFloat(value, 64)
	if err != nil || seconds < 0 || math.IsNaN(seconds) {
		return fmt.Errorf("%s: invalid value %q for --watch-timeout: give a number of seconds", upstreamWatchTimeout, value)
	}
	if seconds >= 1 && seconds < o.watchTimeout.Seconds() {
		o.watchTimeout = time.Duration(seconds) * time.Second
	}
	return nil
}

func (o *Options) readSourcesFile() (err error) {
	if o.SourcesFile == "" {
		return nil
	}
	o.Scope.Declared, o.Declarations, err = manifest.ReadSources(o.SourcesFile).Declarations()
	if err != nil {
		return fmt.Errorf("--sources-file or REFLECTOR_SOURCES_FILE: %w", err)
	}
	return nil
}
