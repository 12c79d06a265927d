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

// rotation shows the two questions that come before a new password.
func rotation(r *rig.Rig) {
	r.CreateDeployment("app-blue/web", rig.ByEnvironment, 2)
	r.CreateDeployment("app-green/api", rig.ByVolume, 1)
	r.CreateCronJob("app-green/backup", rig.ByEnvironment)
	reader := r.LinkVia("", r.AccountFor("auditor", rig.ReadOnlyRole()))
	for _, question := range []struct{ text, command string }{
		{"Who can get it?", "access"},
		{"Who uses it?", "consumers"},
	} {
		heading(question.text + " reflector " + question.command + " secret/db -n vault:")
		answer := reader.Run(question.command, "secret/db", "-n", "vault")
		require.Zero(r.T, answer.Status, answer)
		show(answer.Stdout)
	}
}
