# Pushing in a way that immutable tags allow. Images and charts are put together in a scratch registry on
# loopback. REGISTRY gets only finished ones, by digest, and each of its tags is written once.

need_registry() {
	[[ $REGISTRY =~ ^(localhost|[a-z0-9-]+[.:][a-z0-9.:-]+)(/[a-z0-9._-]+)*$ ]] ||
		die "give REGISTRY as host/path, in lower case, such as REGISTRY=registry.example.com/platform"
}

# start_scratch_registry sets scratch to the address of a registry that ends with the script.
start_scratch_registry() {
	if ! command -v crane >/dev/null; then
		GOBIN=$work/bin go install github.com/google/go-containerregistry/cmd/crane@v0.21.6
		PATH=$work/bin:$PATH
	fi
	local log=$work/scratch.log port=
	touch "$log"
	crane registry serve --address 127.0.0.1:0 >>"$log" 2>&1 &
	until [[ $port ]]; do
		kill -0 $! 2>/dev/null || die "crane cannot serve on loopback; use crane 0.21 or later: $(cat "$log")"
		sleep 0.1
		port=$(sed -n 's/.*serving on port //p' "$log")
	done
	scratch=127.0.0.1:$port
}

# digest_of NAME TAG prints the digest of $REGISTRY/NAME:TAG, or nothing. Some registries answer "denied"
# for a repository that is yet to be made, so errors are left for the push to report.
digest_of() {
	crane digest "$REGISTRY/$1:$2" 2>/dev/null || true
}

# push NAME DIGEST copies an image or a chart from the scratch registry to $REGISTRY/NAME, with no tag.
push() {
	crane copy "$scratch/$1@$2" "$REGISTRY/$1@$2" ||
		die "cannot push to $REGISTRY/$1; check REGISTRY, and log in with docker login or crane auth login"
}

# set_tag NAME DIGEST TAG points $REGISTRY/NAME:TAG at the digest, unless the tag already does.
set_tag() {
	[[ $(digest_of "$1" "$3") == "$2" ]] ||
		crane tag "$REGISTRY/$1@$2" "$3" ||
		die "cannot write the tag $REGISTRY/$1:$3; mend the cause above, and run this again"
}
