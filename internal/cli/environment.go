package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// The variables that emberstack's chart sets.
const (
	upstreamLogLevel      = "ES_Serilog__MinimumLevel__Default"
	upstreamExcluded      = "ES_Reflector__Watcher__ExcludedNamespaces"
	upstreamSkipTLSVerify = "ES_Ignite__KubernetesClient__SkipTlsVerify"
	upstreamWatchTimeout  = "ES_Reflector__Watcher__Timeout"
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

// complete fills from the environment what the command line left out. A blank
// variable is the same as none.
func (o *options) complete(flags *pflag.FlagSet, getenv func(string) string) error {
	lookup := func(name string) string { return strings.TrimSpace(getenv(name)) }
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		for _, name := range variablesFor(flag.Name) {
			if value := lookup(name); value != "" && !flag.Changed {
				if name == upstreamExcluded {
					value = o.onlyGlobs(value)
				}
				if err := flags.Set(flag.Name, value); err != nil {
					errs = append(errs, fmt.Errorf("%s: %w", name, err))
				}
			}
		}
	})

	if value := lookup(upstreamSkipTLSVerify); value != "" {
		skip, err := oneOf("true", "false")(value)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: invalid value %q: %w", upstreamSkipTLSVerify, value, err))
		}
		o.cluster.SkipTLSVerify = skip == "true"
	}
	if value := lookup(upstreamWatchTimeout); value != "" {
		// Helm renders large numbers with an exponent.
		seconds, err := strconv.ParseFloat(value, 64)
		if err != nil || !(seconds >= 0) {
			errs = append(errs, fmt.Errorf("%s: invalid value %q for --watch-timeout: give a number of seconds", upstreamWatchTimeout, value))
		} else if seconds >= 1 && seconds < o.watchTimeout.Seconds() {
			o.watchTimeout = time.Duration(seconds) * time.Second
		}
	}
	if o.sourcesFile != "" {
		var err error
		if o.scope.Declared, o.declarations, err = manifest.ReadSources(o.sourcesFile).Declarations(); err != nil {
			errs = append(errs, fmt.Errorf("--sources-file or REFLECTOR_SOURCES_FILE: %w", err))
		}
	}
	o.cluster.CallTimeout = o.callTimeout()
	return errors.Join(errs...)
}

// onlyGlobs leaves out the entries that match nothing in emberstack's controller either. That one accepts them, so we warn and start.
func (o *options) onlyGlobs(text string) string {
	globs, others := rules.SplitGlobs(text)
	for _, entry := range others {
		o.warnings = append(o.warnings, fmt.Sprintf("%s: %s is not a glob, so it excludes no namespace; use letters, digits, -, * and ?, as in kube-*", upstreamExcluded, rules.Quote(entry)))
	}
	return strings.Join(globs, ",")
}
