// Context prints the name of the kubeconfig's current context, for a machine without kubectl.
package main

import (
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	log.SetFlags(0)
	config, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	if err != nil {
		log.Fatal("error: ", err)
	}
	if config.CurrentContext == "" {
		log.Fatal("error: the kubeconfig has no current context; choose one, or set KUBECONFIG")
	}
	fmt.Println(config.CurrentContext)
}
