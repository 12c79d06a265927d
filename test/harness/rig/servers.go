package rig

import "github.com/reflector/reflector/test/harness/cluster"

// Replica starts a second API server for the length of the test.
func (r *Rig) Replica() *cluster.Replica {
	r.T.Helper()
	replica, err := r.Cluster.StartReplica()
	r.Must(err)
	r.T.Cleanup(replica.Stop)
	return replica
}

// Balancer starts one for the length of the test.
func (r *Rig) Balancer(backend string) *cluster.Balancer {
	r.T.Helper()
	balancer, err := cluster.StartBalancer(backend)
	r.Must(err)
	r.T.Cleanup(balancer.Stop)
	return balancer
}

// Through returns a rig whose new links lead to the address, which must be a way to one of the cluster's API servers.
func (r *Rig) Through(address string) *Rig {
	other := *r
	other.server = "https://" + address
	return &other
}
