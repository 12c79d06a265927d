# Signing with cosign. All signatures of a digest share one tag, as do its attestations, and a registry with
# immutable tags takes each tag once. So what an earlier run signed with the same identity is left alone.

# choose_identity sets the flags for signing and for verifying. With a key, it writes $work/cosign.pub.
choose_identity() {
	# The format that cosign 2, Flux and Kyverno all verify.
	signing=(--new-bundle-format=false --yes --use-signing-config=false)
	verifying=(--new-bundle-format=false)

	if [[ -z ${COSIGN_KEY:-} && -n ${ACTIONS_ID_TOKEN_REQUEST_URL:-} ]]; then
		verifying+=(--certificate-oidc-issuer https://token.actions.githubusercontent.com)
		verifying+=(--certificate-identity "$GITHUB_SERVER_URL/$GITHUB_WORKFLOW_REF")
		return
	fi
	if [[ -z ${COSIGN_KEY:-} ]]; then
		echo "COSIGN_KEY is not set, so signing with a new key that is then thrown away" >&2
		export COSIGN_PASSWORD='' COSIGN_KEY=$work/cosign.key
		quietly cosign generate-key-pair --output-key-prefix "$work/cosign"
	fi
	cosign public-key --key "$COSIGN_KEY" >"$work/cosign.pub" ||
		die "cannot read the key $COSIGN_KEY; check COSIGN_KEY and COSIGN_PASSWORD"
	# With a key, nothing goes to a public log.
	signing+=(--key "$COSIGN_KEY" --tlog-upload=false)
	verifying+=(--key "$work/cosign.pub" --insecure-ignore-tlog)
}

# sign NAME DIGEST signs $REGISTRY/NAME@DIGEST.
sign() {
	local subject=$REGISTRY/$1@$2
	cosign verify "${verifying[@]}" "$subject" &>/dev/null ||
		cosign sign "${signing[@]}" "$subject" ||
		die_unsigned "$1" "$2" sig
}

# attest_sbom NAME DIGEST FILE attaches a signed SBOM to $REGISTRY/NAME@DIGEST.
attest_sbom() {
	local subject=$REGISTRY/$1@$2
	cosign verify-attestation "${verifying[@]}" --type spdxjson "$subject" &>/dev/null ||
		cosign attest "${signing[@]}" --type spdxjson --predicate "$3" "$subject" ||
		die_unsigned "$1" "$2" att
}

# sign_file FILE writes the signature to FILE.bundle.
sign_file() {
	cosign sign-blob "${signing[@]}" --bundle "$1.bundle" "$1" >/dev/null
}

# die_unsigned NAME DIGEST SUFFIX says what to do when cosign could not write its tag with that suffix.
die_unsigned() {
	if [[ $(digest_of "$1" "${2/:/-}.$3") ]]; then
		die "$REGISTRY/$1@$2 is already signed with another key, and a second signature failed;" \
			"set COSIGN_KEY to the first key, or give a new VERSION"
	fi
	die "cannot sign $REGISTRY/$1@$2; mend the cause above, and run this again"
}
