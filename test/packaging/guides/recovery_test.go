//go:build chart

package guides

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestRecoveryOfASourceSpreadsNoKeyOfAMirrorsOwn(t *testing.T) {
	s := newShell(t)
	s.Namespaces("app-blue", "app-red")
	s.Start("--leader-elect", "--delete-grace=1h")
	shared := Data{"password": "p", "ca.crt": "c"}
	withOwnKey := Data{"password": "p", "ca.crt": "c", "extra-key": "mine"}
	s.Create("vault/db", WithData(shared), PushedTo("app-.*"))
	s.AwaitData("app-blue/db", shared)
	s.AwaitData("app-red/db", shared)
	uid := s.Get("app-red/db").UID

	recoverFrom := func(mirror ...Edit) {
		s.Change("app-blue/db", mirror...)
		s.Delete("vault/db")
		s.Until("the deletion is held", func() bool { return s.Get("app-red/db").Annotation("reflected-delete-at") != "" })
		assert.Contains(t, s.run("reflector explain secret/db -n vault").Stdout, "create the source again")

		recovered := s.run("set -e\n" + Example(t, "operations.md", "Recover a deleted source", "sh"))
		require.Zero(t, recovered.Status, recovered)
		assert.Equal(t, shared, s.Get("vault/db").Data)
		s.Until("the hold has ended", func() bool { return s.Get("app-red/db").Annotation("reflected-delete-at") == "" })
		assert.Equal(t, shared, s.Get("app-red/db").Data)
		assert.Equal(t, uid, s.Get("app-red/db").UID)
	}
	recoverFrom()
	recoverFrom(WithData(withOwnKey), Annotate("reflection-own-keys", "other, extra-key"))

	s.Change("app-blue/db", WithData(Data{"extra-key": "mine"}), Unannotate("auto-reflects"))
	s.AwaitData("app-blue/db", withOwnKey)
	recoverFrom(Unannotate("reflection-own-keys"))
}

func TestChangeOfACertificateFailsIfItsKeyDoesNotMatch(t *testing.T) {
	s := newShell(t)
	change := Example(t, "waves.md", "Change the value", "sh")
	end := time.Now().Add(time.Hour)
	old := s.KeyPair("old", end)
	renewed := s.KeyPair("new", end)
	s.Create("vault/db", TLS(old))

	s.write("new.crt", renewed["tls.crt"])
	s.write("new.key", old["tls.key"])
	assert.NotZero(t, s.run(change).Status)

	s.write("new.key", renewed["tls.key"])
	assert.Zero(t, s.run(change).Status)
	assert.Equal(t, renewed, s.Get("vault/db").Data)
}
