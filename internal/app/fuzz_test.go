package app

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

func FuzzVariables(f *testing.F) {
	for i, value := range []string{"", "1e3", "NaN", "-1", "0.5", "Verbose", "TRUE", "a,!b*", "10s", "secrets"} {
		f.Add(uint8(i), value)
	}
	// A path that is missing, or no valid value, in each variable.
	for i := range uint8(100) {
		f.Add(i, "absent")
	}
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		o := NewOptions("test")
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		o.AddSharedFlags(flags)
		o.AddControllerFlags(flags)
		names := []string{upstreamWatchTimeout, SkipTLSVerifyVariable}
		flags.VisitAll(func(flag *pflag.Flag) { names = append(names, variablesFor(flag.Name)...) })
		chosen := names[int(which)%len(names)]

		if err := o.Complete(flags, func(name string) string { return map[string]string{chosen: value}[name] }); err != nil {
			require.NotEmpty(t, strings.TrimSpace(value), "a blank variable is none")
			require.ErrorContains(t, err, chosen)
			return
		}
		if err := o.Validate(); err != nil {
			require.NotContains(t, chosen, "ES_", "upstream's variables fail above, or work")
			require.ErrorContains(t, err, "--")
			return
		}
		require.NotEmpty(t, o.Scope.Kinds)
		require.GreaterOrEqual(t, o.Scope.DeleteGrace, time.Duration(0))
		require.True(t, chosen != upstreamWatchTimeout || o.watchTimeout <= 7*time.Second, "it can only shorten")
	})
}
