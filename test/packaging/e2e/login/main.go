// Login stands in for the programs of the recipe "Log in with a plugin" in docs/clusters.md, and for the
// cluster that they log in to. The name under which it is run says which.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1beta1"
)

func main() {
	var err error
	switch name := filepath.Base(os.Args[0]); name {
	case "cp":
		err = copyInto(os.Args[1], os.Args[2])
	case "aws-iam-authenticator":
		err = printCredential()
	case "api-server":
		err = printTokens(os.Args[1])
	default:
		err = fmt.Errorf("there is no stand-in for %s", name)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func copyInto(file, dir string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o755)
}

// printCredential needs what real plugins need: the cloud's token, and places to write. It passes that token on.
func printCredential() error {
	token, err := os.ReadFile(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if err != nil {
		return err
	}
	for _, variable := range []string{"HOME", "TMPDIR"} {
		if os.Getenv(variable) == "" {
			return errors.New(variable + " is not set")
		}
		if err := os.WriteFile(filepath.Join(os.Getenv(variable), "cache"), token, 0o600); err != nil {
			return err
		}
	}
	credential := clientauth.ExecCredential{Status: &clientauth.ExecCredentialStatus{Token: string(token)}}
	credential.SetGroupVersionKind(clientauth.SchemeGroupVersion.WithKind("ExecCredential"))
	return json.NewEncoder(os.Stdout).Encode(credential)
}

// printTokens prints the path and the credentials of each request, and refuses the request.
func printTokens(address string) error {
	listener, err := net.Listen("tcp", address) //nolint:noctx // It serves until its pod ends.
	if err != nil {
		return err
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.URL.Path, r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusForbidden)
	}))
	server.Listener = listener
	server.StartTLS()
	select {}
}
