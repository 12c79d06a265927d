# What the scripts in this folder share. They run from the root of the checkout, by way of make.
set -euo pipefail
export TZ=UTC LC_ALL=C

work=$(mktemp -d)

clean_up() {
	local job
	for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
	rm -rf "$work"
}
trap clean_up EXIT

die() {
	echo "error: $*" >&2
	exit 2
}

need() {
	local tool
	for tool in "$@"; do
		command -v "$tool" >/dev/null || die "this needs $tool on PATH; test/tools/install gets it"
	done
}

# quietly COMMAND… shows the command's standard error only if the command fails.
quietly() {
	"$@" 2>"$work/stderr" || die "$1 failed: $(cat "$work/stderr")"
}
