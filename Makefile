VERSION ?= $(shell sed -n 's/^appVersion: //p' charts/reflector/Chart.yaml)
IMAGE ?= reflector
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.release=$(VERSION)'
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2)
# A cache shared by two checkouts reports the other one's paths, which the exclusions then miss.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache

.PHONY: help build image dist docs demo demo-cluster test test-chart e2e soak fuzz bench bench-faults lint control-plane clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/reflector
	$(BUILD) -o bin/reflector ./cmd/reflector

image: ## Build IMAGE:VERSION, for PLATFORM if that is set
	docker build $(PLATFORM:%=--platform %) --build-arg VERSION=$(VERSION) \
		--build-arg REVISION=$(shell git rev-parse HEAD 2>/dev/null) --tag $(IMAGE):$(VERSION) .

dist: ## Fill dist/ with the chart, a plain manifest for IMAGE, and binaries
	rm -rf dist
	helm package charts/reflector --version $(VERSION) --app-version $(VERSION) --destination dist
	printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: reflector\n' >dist/reflector.yaml
	helm template reflector dist/reflector-$(VERSION).tgz --namespace reflector --set image.repository=$(IMAGE) >>dist/reflector.yaml
	for target in linux-amd64 linux-arm64 linux-arm darwin-arm64; do \
		GOOS=$${target%-*} GOARCH=$${target#*-} $(BUILD) -o dist/reflector-$$target ./cmd/reflector || exit; \
	done

docs: ## Generate the chart's table of values
	go run github.com/norwoodj/helm-docs/cmd/helm-docs@v1.14.2 --chart-search-root charts --sort-values-order file --log-level warning

demo: ## Show the controller at work on a throwaway control plane
	@go run ./test/demo

demo-cluster: ## Leave the demo's cluster running, and print its KUBECONFIG
	@go run ./test/demo -stay

test: control-plane ## Run the unit and integration tests, with the race detector
	go test -race -count=1 -parallel 6 -timeout 30m ./...

test-chart: control-plane ## Test the chart, alerts and dashboard (needs the tools from test/tools/install)
	go test -tags chart -count=1 ./test/chart

e2e: ## Test the image and the chart on kind (needs docker, kind, kubectl and helm)
	test/e2e/run

soak: control-plane ## Play 12,500 random actions, with faults, against a model (6 minutes)
	go test -count=1 -parallel 4 -timeout 2h -v ./test/model -seeds=11,12,13,14 -rounds=25

fuzz: ## Run each fuzz target for FUZZTIME, or two minutes
	for package in ./internal/mirror/rules ./cmd/reflector; do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(or $(FUZZTIME),2m) $$package || exit; \
		done; \
	done

bench: control-plane ## Measure speed and memory beside a bare client, and beside BENCH_PEER if set (40 minutes)
	go test -tags bench -count=1 -timeout 90m -v ./test/bench -skip '^TestFaults$$'

bench-faults: control-plane ## Time the recovery from each fault, with default flags (12 minutes)
	go test -tags bench -count=1 -timeout 40m -v ./test/bench -run '^TestFaults$$'

lint: ## Run go vet and golangci-lint
	go vet -tags faults,chart,bench,e2e ./...
	$(GOLANGCI_LINT) run
	cd test/tools/certmanager && go vet . && $(GOLANGCI_LINT) run

control-plane: ## Get the etcd and kube-apiserver that the tests use
	@go run ./test/cluster/prepare

clean: ## Remove what was built
	rm -rf bin dist
