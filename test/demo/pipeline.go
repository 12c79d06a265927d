package main

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/rig"
)

func pipeline(r *rig.Rig, link *rig.Link) {
	db := []rig.Edit{rig.WithData(rig.Data{"user": "app", "password": "example"}), rig.PushedTo("app-.*")}
	path := filepath.Join(r.T.TempDir(), "db.yaml")
	r.Must(os.WriteFile(path, []byte(rig.Manifest(rig.Secret, "vault/db", db...)), 0o600))

	heading("Before a new source is applied, reflector plan -f db.yaml:")
	plan := link.Run("plan", "-f", path)
	require.Equal(r.T, 1, plan.Status, plan)
	show(plan.Stdout)

	heading("After it, reflector wait secret/db -n vault:")
	r.Create("vault/db", db...)
	wait := link.Run("wait", "secret/db", "-n", "vault")
	require.Zero(r.T, wait.Status, wait)
	show(wait.Stdout)
}
