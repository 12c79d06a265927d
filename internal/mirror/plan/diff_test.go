package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

func TestCopiedAnnotationsFollowTheSourceAndOthersStay(t *testing.T) {
	source := Secret("vault/db", "new", Pushed, Notes{
		annotation.CopyAnnotations: "true",
		"team":                     "a",
		"theirs":                   "source's",
	})
	mirror := Secret("app/db", "new", Automatic,
		Notes{annotation.ReflectedAnnotations: "gone,team", "gone": "x", "team": "b", "theirs": "mirror's"})
	d := NewCluster(source, mirror).Decide("app/db")
	assert.Equal(t, plan.MetadataDiffers, d.Reason)
	assert.Subset(t, d.Desired.Annotations,
		map[string]string{"team": "a", "theirs": "mirror's", string(annotation.ReflectedAnnotations): "team"})
	assert.NotContains(t, d.Desired.Annotations, "gone")
}

func TestWithheldValueIsTakenBackThoughAMistakeFreezesTheCopies(t *testing.T) {
	source := Secret("vault/db", "", Pushed, Notes{annotation.Keys: "user", annotation.CopyAnnotations: "yes"})
	source.SetBody(Body(map[string]string{"user": "admin", "password": "hunter2"}))
	mirror := Secret("app/db", "", Automatic,
		Notes{annotation.ReflectedAnnotations: "owner,url", "owner": "earlier", "url": "app:hunter2"})
	d := NewCluster(source, mirror).Decide("app/db")
	assert.Equal(t, "earlier", d.Desired.Annotations["owner"])
	assert.NotContains(t, d.Desired.Annotations, "url")
}
