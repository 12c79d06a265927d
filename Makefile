VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)

.PHONY: help build demo demo-cluster test bench-faults lint control-plane clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/reflector
	CGO_ENABLED=0 go build -ldflags '-X main.release=$(VERSION)' -o bin/reflector ./cmd/reflector

demo: ## Show the controller at work on a throwaway control plane
	@go run ./test/demo

demo-cluster: ## Leave the demo's cluster running, and print its KUBECONFIG
	@go run ./test/demo -stay

test: control-plane ## Run the unit and integration tests, with the race detector
	go test -race -count=1 -parallel 6 -timeout 30m ./...

bench-faults: control-plane ## Time the recovery from each fault, with default flags (12 minutes)
	go test -tags bench -count=1 -timeout 40m -v ./test/bench -run '^TestFaults$$'

lint: ## Run go vet and golangci-lint
	go vet -tags faults,bench,e2e,soak ./...
	$(GOLANGCI_LINT) run

control-plane: ## Get the etcd and kube-apiserver that the tests use
	@go run ./test/cluster/prepare

clean: ## Remove what was built
	rm -rf bin dist
