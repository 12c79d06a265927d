package command

import (
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/leader"
)

func TestWhichFlagsACommandGoesBy(t *testing.T) {
	lease := func(namespace string, alive bool, flags ...string) leader.Lease {
		return leader.Lease{Namespace: namespace, Name: "reflector", Alive: alive, Notice: &leader.Notice{Flags: flags}}
	}
	const hour, minute = "--delete-grace=1h", "--delete-grace=1m"
	for name, row := range map[string]struct {
		leases []leader.Lease
		own    []string
		grace  time.Duration
		note   string
		unseen bool
	}{
		"no Lease": {grace: 5 * time.Minute, note: "found no controller's Lease"},
		"not the one that is named": {
			leases: []leader.Lease{lease("a", true, hour)}, own: []string{"--leader-elect-lease=other"},
			grace: 5 * time.Minute, unseen: true,
		},
		"one": {
			leases: []leader.Lease{lease("a", true, hour)},
			grace:  time.Hour,
			note:   "going by its " + hour,
		},
		"a dead one": {
			leases: []leader.Lease{lease("a", false, hour)},
			grace:  time.Hour,
			note:   "no leader is alive",
		},
		"the user's flag wins": {leases: []leader.Lease{lease("a", true, hour)}, own: []string{minute}, grace: time.Minute},
		"a live one wins":      {leases: []leader.Lease{lease("a", false, minute), lease("b", true, hour)}, grace: time.Hour},
		"two live ones": {
			leases: []leader.Lease{lease("a", true, minute), lease("b", true, hour)},
			grace:  5 * time.Minute, note: "found the Leases", unseen: true,
		},
		"a flag that is not for a Lease to set": {
			leases: []leader.Lease{lease("a", true, "--kubeconfig=/theirs")}, grace: 5 * time.Minute, unseen: true,
		},
	} {
		env := &Env{Options: app.NewOptions("test")}
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		env.Options.AddSharedFlags(flags)
		require.NoError(t, flags.Parse(row.own))

		assert.Contains(t, env.followOneOf(row.leases, flags), row.note, name)
		assert.Equal(t, row.grace, env.Options.Scope.DeleteGrace, name)
		assert.Equal(t, row.unseen, env.lease.unseen != nil, name)
		assert.Empty(t, *env.Options.Cluster.Flags.KubeConfig, name)
	}
}
