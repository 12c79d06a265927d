package main

import (
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/rig"
)

func secondCluster(r *rig.Rig, c *rig.Controller) {
	heading("A second cluster joins, as the context edge in --clusters-kubeconfig:")
	edge := rig.Dedicated(r.T, r.Binary)
	path := filepath.Join(r.T.TempDir(), "clusters")
	edge.Namespaces("app-edge")
	edge.Role = rig.RemoteRole()
	r.WriteClusters(path, map[string]*rig.Link{"edge": edge.Link()})
	flags := rig.HubFlags("hub", path)
	c.Stop()
	c = c.Start(flags...)

	show(rig.Prefix + "reflection-clusters: \"edge\"\n")
	source := r.Change("vault/wildcard-tls", rig.InClusters("edge"))
	timed("secret app-edge/wildcard-tls arrived there", func() { edge.AwaitData("app-edge/wildcard-tls", source.Data) })
	mirrors := c.Run(append(flags, "mirrors", "secret/wildcard-tls", "-n", "vault")...)
	require.Zero(r.T, mirrors.Status, mirrors)
	show(mirrors.Stdout)
}
