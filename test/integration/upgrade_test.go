package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestMirrorsOfTheSecondReleaseNeedNoWriteAndAreGuarded(t *testing.T) {
	r := lease(t)
	createReleased(t, r, "user", "../v0.2.0/sources.yaml")
	createReleased(t, r, "reflector", "../v0.2.0/mirrors.yaml")
	r.Change("ops/database", setKey("added", "since"))
	c := r.Link().WithDefaultGrace().Start()
	c.AwaitMetric(5, "reflector_mirrors", "state=synced")
	c.Settle()
	assert.Empty(t, c.Writes())

	t.Log("a kept source is made again, with no annotations yet")
	source := r.Get("vault/db")
	kept := r.Get("app/db")
	r.Delete("vault/db")
	r.Create("vault/db", WithData(Data{"ca.crt": "two", "password": "two"}))
	c.Settle()
	r.Untouched(kept)

	t.Log("a direct mirror loses the key that the earlier release wrote, and no other")
	r.Change("vault/db", func(o *Object) { o.Annotations = source.Annotations })
	r.AwaitData("ops/database", Data{"ca.crt": "two", "DB_PASSWORD": "two", "mine": "kept", "added": "since"})

	r.As(ConfigMap).Delete("vault/settings")
	awaitDeadline(r.As(ConfigMap), "app/shared")
}
