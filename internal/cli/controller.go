package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/reflector/reflector/internal/inspect"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/leader"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// This file is how the commands learn the controller's flags: it publishes them on its Lease.

// scopingFlags are those that change what the planner decides.
var scopingFlags = []string{
	"excluded-namespaces", "source-namespaces", "target-namespaces", "watch-namespaces", "kinds", "delete-grace", "mass-delete-grace", "mass-delete-threshold",
	"attach-pull-secrets", "cluster-name",
}

// publishedFlags lists the scoping flags that are not at their defaults.
func publishedFlags(flags *pflag.FlagSet) []string {
	published := []string{}
	for _, name := range scopingFlags {
		if flag := flags.Lookup(name); flag.Value.String() != flag.DefValue {
			published = append(published, "--"+name+"="+flag.Value.String())
		}
	}
	return published
}

const ownFlags = "so going by this command's own flags"

// findController takes over the controller's scoping flags, except those that the user has given, and notes what it did.
func (i *inspection) findController(ctx context.Context, cluster *kube.Cluster, flags *pflag.FlagSet) {
	likely := []string{cmp.Or(i.leaseNamespace, "reflector"), cmp.Or(i.leaseNamespace, cluster.Namespace)}
	leases, err := leader.Find(ctx, cluster, i.leaseNamespace, i.leaseName, likely)
	if flags.Changed("leader-elect-lease") {
		leases = slices.DeleteFunc(leases, func(l leader.Lease) bool { return l.Name != i.leaseName })
	}
	if slices.ContainsFunc(leases, func(l leader.Lease) bool { return l.Alive }) {
		leases = slices.DeleteFunc(leases, func(l leader.Lease) bool { return !l.Alive })
	}
	switch {
	case kube.ClassOf(err) == kube.Forbidden:
		i.note = "no right to the controller's Lease, " + ownFlags
	case err != nil:
		i.note = fmt.Sprintf("%v, %s", err, ownFlags)
	case len(leases) == 0:
		i.note = "found no controller's Lease, " + ownFlags
	case len(leases) > 1:
		// Whoever may make a Lease anywhere could have made one of them.
		var names []string
		for _, lease := range leases {
			names = append(names, lease.Namespace+"/"+lease.Name)
		}
		i.note = fmt.Sprintf("found the Leases %s, %s; pick one with --leader-elect-namespace and --leader-elect-lease", strings.Join(names, ", "), ownFlags)
	default:
		i.follow(leases[0], flags)
	}
	i.note = rules.Printable(i.note)
}

func (i *inspection) follow(lease leader.Lease, flags *pflag.FlagSet) {
	i.controller = &inspect.Controller{Lease: lease.Namespace + "/" + lease.Name, Alive: lease.Alive, Renewed: lease.Renewed.UTC().Truncate(time.Second)}
	if i.note = "a leader is alive on the Lease " + i.controller.Lease; !lease.Alive {
		i.note = fmt.Sprintf("no leader is alive: the Lease %s was last renewed at %s", i.controller.Lease, i.controller.Renewed.Format(time.RFC3339))
	}
	if lease.Notice == nil {
		i.note += "; it publishes no flags, " + ownFlags
		return
	}
	i.controller.Version, i.controller.Flags = lease.Notice.Version, lease.Notice.Flags
	var taken []string
	for _, setting := range lease.Notice.Flags {
		name, value, _ := strings.Cut(strings.TrimPrefix(setting, "--"), "=")
		switch known := slices.Contains(scopingFlags, name); {
		case known && flags.Changed(name):
		case known && flags.Set(name, value) == nil:
			taken = append(taken, setting)
		default:
			i.warnings = append(i.warnings, rules.Printable("this version cannot follow the controller's "+setting+"; use the same version as the controller"))
		}
	}
	if lease.Notice.Sources != nil && i.sourcesFile == "" {
		var err error
		if i.scope.Declared, _, err = manifest.ParseSources("the Lease's sources", lease.Notice.Sources).Declarations(); err != nil {
			i.warnings = append(i.warnings, err.Error())
		} else {
			taken = append(taken, "--sources-file")
		}
	}
	if i.note += "; version " + lease.Notice.Version; taken != nil {
		i.note += "; going by its " + strings.Join(taken, " ")
	}
}
