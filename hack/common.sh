# What the scripts in this folder share. They run from the root of the checkout, by way of make.
set -euo pipefail
export TZ=UTC LC_ALL=C

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() { echo "error: $*" >&2 && exit 2; }

need() {
	for tool in "$@"; do
		command -v "$tool" >/dev/null || die "this needs $tool on PATH; test/tools/install gets it"
	done
}

need_registry() {
	[[ $REGISTRY =~ ^(localhost|[a-z0-9-]+[.:][a-z0-9.:-]+)(/[a-z0-9._-]+)*$ ]] ||
		die "give REGISTRY as host/path, in lower case, such as REGISTRY=registry.example.com/platform"
}

crane() {
	if type -P crane >/dev/null; then
		command crane "$@"
	else
		go run github.com/google/go-containerregistry/cmd/crane@v0.21.6 "$@"
	fi
}

# build PLATFORM FILE compiles for a platform such as linux/arm/v7, as the Dockerfile does.
build() {
	local os arch
	IFS=/ read -r os arch _ <<<"$1"
	echo "Building for $1" >&2
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch GOARM=7 GOAMD64=v1 GOARM64=v8.0 \
		go build -trimpath -buildvcs=false -ldflags "-s -w -X main.release=$VERSION" -o "$2" ./cmd/reflector
}

# push_image TAG pushes $REGISTRY/reflector:TAG for $PLATFORMS, and sets digest.
push_image() {
	local repository=$REGISTRY/reflector label=org.opencontainers.image manifests=() platform layered image
	mkdir -p "$work/root/etc/ssl/certs"
	go run ./hack/roots >"$work/root/etc/ssl/certs/ca-certificates.crt"
	for platform in $PLATFORMS; do
		build "$platform" "$work/root/reflector"
		go run ./hack/pack "$work/root" "$work/layer.tar.gz"
		# Under a tag of its own, so that TAG never names an image that is half made.
		layered=$(crane append --oci-empty-base --new_layer "$work/layer.tar.gz" --new_tag "$repository:staging") ||
			die "cannot push to $repository; check REGISTRY, and log in with docker login or crane auth login"
		image=$(crane mutate "$layered" --set-platform "$platform" --entrypoint /reflector --user 65532:65532 --exposed-ports 8080/tcp \
			--label "$label.title=Reflector" --label "$label.description=Keeps copies of Secrets and ConfigMaps in step across namespaces" \
			--label "$label.licenses=MIT" --label "$label.version=$VERSION" --label "$label.revision=$REVISION")
		manifests+=(--manifest "$image")
	done
	image=$(crane index append "${manifests[@]}" --tag "$repository:$1")
	digest=${image##*@}
}

# fill_dist REPOSITORY TAG writes the chart and the manifest for that image, the binaries, and their checksums.
fill_dist() {
	rm -rf dist
	mkdir -p dist "$work/chart"
	cp -R charts/reflector "$work/chart/"
	rm "$work/chart/reflector/"{README.md.gotmpl,.helmignore}
	sed -E "s|^(version\|appVersion): .*|\1: $VERSION|" charts/reflector/Chart.yaml >"$work/chart/reflector/Chart.yaml"
	sed -e "s|^  repository: .*|  repository: $1|" -e "s|^  tag: .*|  tag: \"$2\"|" charts/reflector/values.yaml >"$work/chart/reflector/values.yaml"
	go run ./hack/pack "$work/chart" "dist/reflector-$VERSION.tgz"
	{
		printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: reflector\n'
		helm template reflector "dist/reflector-$VERSION.tgz" --namespace reflector
	} >dist/reflector.yaml
	cp charts/reflector/files/other-cluster.yaml dist/

	cat >dist/krew.yaml <<-EOT
		apiVersion: krew.googlecontainertools.github.com/v1alpha2
		kind: Plugin
		metadata: {name: reflector}
		spec:
		  version: v$VERSION
		  shortDescription: Inspect the mirrors of Secrets and ConfigMaps
		  platforms:
	EOT
	local platform
	for platform in $PLATFORMS $DESKTOPS; do add_binary "$platform"; done
	(cd dist && sha256 -- *) >"$work/checksums.txt"
	mv "$work/checksums.txt" dist/
}

sha256() { if type -P sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi; }

add_binary() {
	local os arch program=reflector extension=tar.gz
	IFS=/ read -r os arch _ <<<"$1"
	if [[ $os == windows ]]; then program=reflector.exe extension=zip; fi
	local archive=reflector-$VERSION-$os-$arch.$extension
	build "$1" "$work/$os-$arch/$program"
	cp LICENSE "$work/$os-$arch/"
	go run ./hack/pack "$work/$os-$arch" "dist/$archive"
	cat >>dist/krew.yaml <<-EOT
		  - selector: {matchLabels: {os: $os, arch: $arch}}
		    uri: ${DOWNLOAD_URL:+$DOWNLOAD_URL/}$archive
		    sha256: "$(sha256 "dist/$archive" | cut -d' ' -f1)"
		    bin: $program
	EOT
}
