package usage

import "github.com/reflector/reflector/internal/object"

// Index has the users of each Secret and ConfigMap. Its Refs name no cluster.
type Index map[object.Ref][]object.Ref

// Add enters the user once for each object that it names.
func (x Index) Add(u *User) {
	for _, use := range u.Uses {
		users := x[use.Object]
		if len(users) == 0 || users[len(users)-1] != u.Ref {
			x[use.Object] = append(users, u.Ref)
		}
	}
}

// UsersOf lists, in no order, the users of an object in any cluster.
func (x Index) UsersOf(used object.Ref) []object.Ref {
	used.Cluster = ""
	return x[used]
}
