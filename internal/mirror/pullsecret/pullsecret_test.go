package pullsecret

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
)

var accountRef = object.Ref{Kind: object.KindServiceAccount, Namespace: "app", Name: "default"}

// oneAccount is a cluster's only account, and db its only pull secret.
type oneAccount Account

func (a *oneAccount) Account(object.Ref) *Account { return (*Account)(a) }
func (a *oneAccount) PullSecretNames() []string   { return []string{"db"} }

func pullSecret(path string, notes ...Notes) *plan.Object {
	return With(Secret(path, "", notes...), func(o *plan.Object) {
		o.Body = Body(map[string]string{corev1.DockerConfigJsonKey: "{}"})
		o.Body.Type = corev1.SecretTypeDockerConfigJson
	})
}

func TestDecide(t *testing.T) {
	naming := func(list string) *plan.Object {
		return pullSecret("vault/db", Pushed, Notes{annotation.ServiceAccounts: list})
	}
	mirror := pullSecret("app/db", Automatic)
	token := With(naming("default"), func(o *plan.Object) { o.Body.Type = corev1.SecretTypeServiceAccountToken })
	without := oneAccount{PullSecrets: []string{"mine"}}
	attached := oneAccount{PullSecrets: []string{"mine", "db"}, Attached: []string{"db"}}
	listedByItsOwner := oneAccount{PullSecrets: []string{"db"}}

	for name, row := range map[string]struct {
		source, mirror *plan.Object
		account        oneAccount
		// want is nil for no patch.
		want *oneAccount
	}{
		"wanted":                     {naming("default"), mirror, without, &attached},
		"wanted and attached":        {naming("def.*"), mirror, attached, nil},
		"wanted and listed":          {naming("default"), mirror, listedByItsOwner, nil},
		"its mirror is not made yet": {naming("default"), nil, without, nil},
		"its name is taken":          {naming("default"), Foreign("app/db"), without, nil},
		"no longer wanted": {
			naming("other"), mirror, attached, &oneAccount{PullSecrets: []string{"mine"}, Attached: []string{}},
		},
		"unwanted, but not ours":    {naming("other"), mirror, listedByItsOwner, nil},
		"its new type is refused":   {token, mirror, attached, nil},
		"a slip in the list":        {naming("oth*"), mirror, attached, nil},
		"a list of separators":      {naming(","), mirror, attached, nil},
		"its mirror is about to go": {nil, mirror, attached, nil},
		"its mirror has gone":       {nil, nil, attached, &oneAccount{PullSecrets: []string{"mine"}, Attached: []string{}}},
	} {
		d := Decide(NewCluster(row.source, row.mirror).World(), &row.account, accountRef)
		assert.Equal(t, (*Account)(row.want), d.Patch, name)
	}
}

func TestMirrorIsAttachedForItsHeirOnlyOnceHandedOver(t *testing.T) {
	heir := pullSecret("moved/db", Pushed, Notes{annotation.ServiceAccounts: "default"})
	ofFormerSource := pullSecret("app/db", Automatic)
	w := NewCluster(heir, ofFormerSource).World()
	require.Equal(t, heir.Ref, plan.Decide(w, ofFormerSource.Ref).Source)
	assert.Nil(t, Decide(w, &oneAccount{}, accountRef).Patch)

	handedOver := pullSecret("app/db", Automatic, Notes{annotation.Reflects: "moved/db"})
	assert.NotNil(t, Decide(NewCluster(heir, handedOver).World(), &oneAccount{}, accountRef).Patch)
}

func TestGatesHoldAPatch(t *testing.T) {
	c := NewCluster()
	account := &oneAccount{PullSecrets: []string{"db"}, Attached: []string{"db"}}
	assert.NotNil(t, Next(c.World(), account, accountRef).Patch)

	c.Memory.NextRepair = Now.Add(time.Second)
	assert.Equal(t, plan.Contested, Next(c.World(), account, accountRef).Reason)
	c.Stale = object.KindSecret
	held := Next(c.World(), account, accountRef)
	assert.Equal(t, plan.WatcherStale, held.Reason)
	assert.Nil(t, held.Patch)
}

func TestMergePatchRemovesAnEmptyMark(t *testing.T) {
	patch, err := (&Account{Version: "7"}).MergePatch()
	require.NoError(t, err)
	assert.JSONEq(t,
		fmt.Sprintf(`{"metadata": {"resourceVersion": "7", "annotations": {%q: null}}, "imagePullSecrets": null}`,
			annotation.ReflectedPullSecrets), string(patch))
}
