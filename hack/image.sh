# The image, built without Docker or a base image, to match the Dockerfile's.

# build_image puts the image for $PLATFORMS in the scratch registry, as reflector. It sets image_digest and
# platform_digests, and leaves the last platform's program in $work/program.
build_image() {
	local repository=$scratch/reflector label=org.opencontainers.image manifests=() platform image
	platform_digests=()
	for platform in $PLATFORMS; do
		build_program "$platform" "$work/program/reflector"
		go run ./hack/layer "$work/program/reflector" >"$work/layer.tar.gz"
		image=$(quietly crane append --oci-empty-base --new_layer "$work/layer.tar.gz" --new_tag "$repository")
		image=$(quietly crane mutate "$image" --set-platform "$platform" \
			--entrypoint /reflector --user 65532:65532 --exposed-ports 8080/tcp \
			--label "$label.title=Reflector" \
			--label "$label.description=Keeps copies of Secrets and ConfigMaps in step across namespaces" \
			--label "$label.licenses=MIT" \
			--label "$label.version=$VERSION" \
			--label "$label.revision=$REVISION")
		manifests+=(--manifest "$image")
		platform_digests+=("${image##*@}")
	done
	image=$(quietly crane index append "${manifests[@]}" --tag "$repository")
	image_digest=${image##*@}
}

# build_program PLATFORM FILE compiles for a platform such as linux/arm/v7, with the flags of .goreleaser.yaml.
build_program() {
	local os arch
	IFS=/ read -r os arch _ <<<"$1"
	echo "Building for $1" >&2
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch GOARM=7 GOAMD64=v1 GOARM64=v8.0 \
		go build -trimpath -buildvcs=false -ldflags "-s -w -X main.release=$VERSION" -o "$2" ./cmd/reflector
}

need_platforms() {
	local platform='linux/[a-z0-9]+(/v[0-9]+)?'
	[[ $PLATFORMS =~ ^\ *($platform\ +)*$platform\ *$ ]] ||
		die "give PLATFORMS with spaces between them, such as PLATFORMS='linux/amd64 linux/arm64'"
}
