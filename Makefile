export VERSION ?= $(shell sed -n 's/^appVersion: //p' charts/reflector/Chart.yaml)
export REVISION ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
export IMAGE ?= reflector
export REGISTRY ?=
export NAMESPACE ?= reflector
# The image is built for PLATFORMS, and the command also for DESKTOPS.
export PLATFORMS ?= linux/amd64 linux/arm64 linux/arm/v7
export DESKTOPS ?= darwin/amd64 darwin/arm64 windows/amd64
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)
# A cache shared by two checkouts reports the other one's paths, which the exclusions then miss.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
# This spares the tests and their API servers some CPU. The controller under test does not inherit it.
FRUGAL = -exec 'env GOGC=300 GOMAXPROCS=1'
# The packages whose tests need no server.
UNIT = ./cmd/... ./internal/... ./test/harness/... ./test/scenarios/... ./test/demo

.PHONY: help build install release image dist docs demo demo-cluster unit test test-old test-chart test-model test-release e2e soak fuzz bench bench-faults lint vulncheck control-plane clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/reflector
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.release=$(VERSION)' -o bin/reflector ./cmd/reflector

install: ## Push an image to REGISTRY, and install it in the current context, with the file VALUES if set
	@hack/install $(if $(VALUES),--values "$(VALUES)")

release: ## Push and sign the image and the chart in REGISTRY, and fill dist/
	@hack/release

image: ## Build IMAGE:VERSION with Docker, for PLATFORM if that is set
	docker build $(PLATFORM:%=--platform %) --build-arg VERSION=$(VERSION) \
		--build-arg REVISION=$(REVISION) --tag $(IMAGE):$(VERSION) .

dist: ## Fill dist/ with the chart, a plain manifest for IMAGE, and binaries
	@hack/dist

docs: ## Generate the chart's table of values
	go run github.com/norwoodj/helm-docs/cmd/helm-docs@v1.14.2 --chart-search-root charts --sort-values-order file --log-level warning

demo: ## Show the controller at work on a throwaway control plane
	@go run ./test/demo

demo-cluster: ## Leave the demo's cluster running, and print its KUBECONFIG
	@go run ./test/demo -stay

# Linking takes ten times as long as the tests, so -o keeps the binaries. Each directory can hold only one plan.test.
unit: ## Run the unit tests alone, which need no control plane
	go test -count=1 -ldflags '-s -w' -o bin/unit/ $$(go list $(UNIT) | grep -v /internal/command/)
	go test -count=1 -ldflags '-s -w' -o bin/unit/command/ $$(go list $(UNIT) | grep /internal/command/)

test: control-plane ## Run the unit and integration tests, with the race detector in the controller
	go test -race -count=1 $(UNIT)
	go test $(FRUGAL) -count=1 -parallel 8 -timeout 30m ./test/integration

test-old: ## Play the faults on Kubernetes 1.23 and etcd 3.4, which give no proof by revision (needs micromamba)
	KUBE_VERSION=1.23.6 OLD_ETCD=1 go run ./test/harness/cluster/prepare
	KUBE_VERSION=1.23.6 OLD_ETCD=1 go test $(FRUGAL) -count=1 -parallel 8 -timeout 30m ./test/integration -run '^TestFaults$$'

test-chart: control-plane ## Test the chart, its policies and alerts, the guides and upgrades (needs the tools from test/tools/install)
	go test -tags chart -count=1 -timeout 30m $(addprefix ./test/packaging/,chart policy guides upgrade)

test-model: control-plane ## Check the promises after 1,200 random actions with faults (needs the same tools)
	go test $(FRUGAL) -tags chart -count=1 -timeout 30m ./test/model

test-release: control-plane ## Release to a registry on loopback, and verify and install that (needs the same tools)
	go mod download
	go test -tags release -count=1 -timeout 45m ./test/packaging/release

e2e: ## Test the image, the chart and a release on kind (needs the same tools, docker and kind)
	test/packaging/e2e/run

soak: control-plane ## Check the promises after 200,000 random actions with faults (needs the same tools; about an hour)
	go test $(FRUGAL) -tags chart -count=1 -parallel 5 -timeout 3h -v ./test/model \
		-seeds=12,13,14,15,16 -rounds=8 -actions=5000 -race-binary=false

fuzz: ## Run each fuzz target for FUZZTIME, or two minutes
	for package in ./internal/mirror/rules ./internal/mirror/template ./internal/config ./internal/app ./internal/manifest; do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(or $(FUZZTIME),2m) $$package || exit; \
		done; \
	done

bench: control-plane ## Measure speed and memory beside a bare client, and beside BENCH_PEER if set (needs helm; an hour)
	go test -tags bench -count=1 -timeout 2h -v ./test/bench -skip '^TestFaults$$'

bench-faults: control-plane ## Time the recovery from each fault, with default flags, and ten times where that varies (25 minutes)
	go test -tags bench -count=1 -timeout 60m -v ./test/bench -run '^TestFaults$$'

lint: ## Run go vet and golangci-lint
	go vet -tags chart,bench,e2e,release ./...
	$(GOLANGCI_LINT) run
	cd test/tools/certmanager && go vet . && $(GOLANGCI_LINT) run

vulncheck: ## Look for known vulnerabilities in the code that the program calls
	go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./cmd/...

control-plane: ## Get the etcd and kube-apiserver that the tests use
	@go run ./test/harness/cluster/prepare

clean: ## Remove what was built
	rm -rf bin dist
