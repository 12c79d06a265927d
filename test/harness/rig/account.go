package rig

import (
	"slices"
	"sync/atomic"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Role is a set of cluster-wide rights, with one resource to a rule.
type Role []rbacv1.PolicyRule

func may(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// LeastRole is all that the controller needs, and no more.
func LeastRole() Role {
	return Role{
		may("", "secrets", "get", "list", "watch", "create", "update", "delete"),
		may("", "configmaps", "get", "list", "watch", "create", "update", "delete"),
		may("", "namespaces", "list", "watch"),
		may("", "events", "create", "patch"),
		may("cert-manager.io", "certificates", "list", "watch"),
		may("coordination.k8s.io", "leases", "get", "create", "update"),
	}.WithUsers()
}

// WithUsers adds the rights to see whether a mirror is in use.
func (role Role) WithUsers() Role {
	return append(slices.Clip(role), may("", "pods", "list"), may("networking.k8s.io", "ingresses", "list"),
		may("gateway.networking.k8s.io", "gateways", "list"))
}

// NamespacedRole is what the controller needs in each of --watch-namespaces.
func NamespacedRole() Role {
	return append(LeastRole().Without("namespaces").Without("leases"), may("", "namespaces", "get"))
}

// UpstreamRole is what emberstack's chart grants.
func UpstreamRole() Role {
	return Role{may("", "secrets", "*"), may("", "configmaps", "*"), may("", "namespaces", "watch", "list")}
}

// ReadOnlyRole is all that the commands use, but for the watches of wait.
func ReadOnlyRole() Role {
	return Role{
		may("", "secrets", "get", "list"),
		may("", "configmaps", "get", "list"),
		may("", "namespaces", "list"),
		may("", "events", "list"),
		may("coordination.k8s.io", "leases", "get", "list"), may("cert-manager.io", "certificates", "list"),
	}.WithWorkloads().WithUsers()
}

// WithWorkloads adds the kinds that consumers lists, beside those of WithUsers.
func (role Role) WithWorkloads() Role {
	role = slices.Clip(role)
	for _, resource := range []string{"deployments", "statefulsets", "daemonsets", "replicasets"} {
		role = append(role, may("apps", resource, "list"))
	}
	return append(role, may("batch", "jobs", "list"), may("batch", "cronjobs", "list"),
		may("", "replicationcontrollers", "list"), may("", "serviceaccounts", "list"))
}

// TeamRole is what a team that reads its own namespace has there.
func TeamRole() Role {
	return Role{
		may("", "secrets", "get", "list"), may("", "configmaps", "get", "list"), may("", "events", "list"),
	}.WithWorkloads().WithUsers()
}

// Without takes verbs away from a resource, or all of them if none is named.
func (role Role) Without(resource string, verbs ...string) Role {
	var rest Role
	for _, rule := range role {
		if rule.Resources[0] == resource {
			rule.Verbs = slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool {
				return verbs == nil || slices.Contains(verbs, verb)
			})
		}
		if len(rule.Verbs) > 0 {
			rest = append(rest, rule)
		}
	}
	return rest
}

func (role Role) covers(resource string) bool {
	return slices.ContainsFunc(role, func(rule rbacv1.PolicyRule) bool { return rule.Resources[0] == resource })
}

// Account is a ServiceAccount in the default namespace.
type Account struct {
	Name string
	rig  *Rig
}

// Account makes a ServiceAccount, and returns once it has the rig's Role.
func (r *Rig) Account() Account {
	r.T.Helper()
	return r.AccountFor("reflector", r.Role)
}

// AccountFor is Account for another program or user, whose name starts the account's, and with another role.
func (r *Rig) AccountFor(user string, role Role) Account {
	r.T.Helper()
	create := metav1.CreateOptions{}
	account, err := r.Client.CoreV1().ServiceAccounts("default").Create(r.Ctx(),
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: user + "-"}}, create)
	r.Must(err)
	a := Account{account.Name, r}
	name := metav1.ObjectMeta{Name: account.Name}
	_, err = r.Client.RbacV1().ClusterRoles().Create(r.Ctx(), &rbacv1.ClusterRole{ObjectMeta: name}, create)
	r.Must(err)
	_, err = r.Client.RbacV1().ClusterRoleBindings().Create(r.Ctx(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: a.Name},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: a.Name}},
	}, create)
	r.Must(err)
	a.Grant(role)
	return a
}

// AccountNamed returns a handle on a ServiceAccount that something else made.
func (r *Rig) AccountNamed(name string) Account { return Account{name, r} }

// Grant replaces the account's rights, and waits until the last of them is in force.
func (a Account) Grant(role Role) {
	r := a.rig
	r.T.Helper()
	_, err := r.Client.RbacV1().ClusterRoles().Update(r.Ctx(),
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: a.Name}, Rules: role}, metav1.UpdateOptions{})
	r.Must(err)
	if len(role) > 0 {
		last := role[len(role)-1]
		a.AwaitRight(authorizationv1.ResourceAttributes{
			Group:    last.APIGroups[0],
			Resource: last.Resources[0],
			Verb:     last.Verbs[0],
		})
	}
}

// GrantIn adds rights in one namespace, and waits until the first of them is in force.
func (a Account) GrantIn(namespace string, role Role) {
	r := a.rig
	name := metav1.ObjectMeta{Name: a.Name}
	r.T.Helper()
	_, err := r.Client.RbacV1().Roles(namespace).Create(r.Ctx(), &rbacv1.Role{ObjectMeta: name, Rules: role},
		metav1.CreateOptions{})
	r.Must(err)
	_, err = r.Client.RbacV1().RoleBindings(namespace).Create(r.Ctx(), &rbacv1.RoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: a.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: a.Name}},
	}, metav1.CreateOptions{})
	r.Must(err)
	a.AwaitRight(authorizationv1.ResourceAttributes{
		Namespace: namespace,
		Group:     role[0].APIGroups[0],
		Resource:  role[0].Resources[0],
		Verb:      role[0].Verbs[0],
	})
}

// AwaitRight waits until the account has a right.
func (a Account) AwaitRight(right authorizationv1.ResourceAttributes) {
	r := a.rig
	r.T.Helper()
	r.Until("the account may "+right.Verb+" "+right.Resource, func() bool {
		review, err := r.Client.AuthorizationV1().SubjectAccessReviews().Create(r.Ctx(), &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:default:" + a.Name,
				ResourceAttributes: &right,
			},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed
	})
}

// Acting returns a rig whose requests are the account's.
func (a Account) Acting() *Rig { return a.rig.WithToken(a.Token()) }

// WithToken returns a rig whose requests carry the token.
func (r *Rig) WithToken(token string) *Rig {
	config := rest.CopyConfig(r.Cluster.Config)
	config.BearerToken = token
	other := *r
	other.Client = kubernetes.NewForConfigOrDie(config)
	return &other
}

var tokenLife atomic.Int64

// Token returns a token that differs from every earlier one.
func (a Account) Token() string {
	r := a.rig
	r.T.Helper()
	// Older servers give equal requests within one second the same token.
	spec := authenticationv1.TokenRequestSpec{ExpirationSeconds: new(86400 + tokenLife.Add(1))}
	answer, err := r.Client.CoreV1().ServiceAccounts("default").CreateToken(r.Ctx(), a.Name,
		&authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{})
	r.Must(err)
	return answer.Status.Token
}
