# The files of a release. They gather in $files, so that a run that fails leaves dist/ as it was.

files=$work/dist

# build_files REPOSITORY TAG writes the chart and the manifest for that image, the archives, and their checksums.
build_files() {
	mkdir "$files"
	stage_chart "$1" "$2"
	run_goreleaser
	find bin/goreleaser -maxdepth 1 -name "reflector-$VERSION*" -exec mv {} "$files" \;
	mv bin/goreleaser/krew/reflector.yaml "$files/krew.yaml"
	rm -rf bin/chart bin/goreleaser

	{
		printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: reflector\n'
		helm template reflector "$files/reflector-$VERSION.tgz" --namespace reflector
	} >"$files/reflector.yaml"
	cp charts/reflector/files/other-cluster.yaml "$files"

	# GoReleaser's own checksums would leave out krew.yaml, which it writes after them.
	(cd "$files" && sha256 -- *) >"$work/checksums.txt"
	mv "$work/checksums.txt" "$files"
}

# stage_chart REPOSITORY TAG copies the chart to bin/chart, with $VERSION, and with that image as the default.
stage_chart() {
	rm -rf bin/chart
	mkdir -p bin
	cp -R charts/reflector bin/chart
	rm bin/chart/{README.md.gotmpl,.helmignore}
	sed -E "s/^(version|appVersion): .*/\1: $VERSION/" charts/reflector/Chart.yaml >bin/chart/Chart.yaml
	sed -e "s|^  repository: .*|  repository: $1|" -e "s|^  tag: .*|  tag: \"$2\"|" \
		charts/reflector/values.yaml >bin/chart/values.yaml
}

# GoReleaser takes no list of targets from the environment, so it gets a copy of its configuration with ours.
run_goreleaser() {
	local platform os arch targets=
	for platform in $PLATFORMS $DESKTOPS; do
		IFS=/ read -r os arch _ <<<"$platform"
		if [[ $arch == arm ]]; then arch=arm_7; fi
		targets+="${os}_$arch, "
	done
	sed "s/targets: .*/targets: [$targets]/" .goreleaser.yaml >"$work/goreleaser.yaml"
	goreleaser release --snapshot --clean --timeout 1h --config "$work/goreleaser.yaml" >&2
}

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

replace_dist() {
	rm -rf dist
	mv "$files" dist
}
