# Sourced by pin and fetch, in the root of the repository.

root=github.com/seawall-go/seawall
# The nested modules that users import.
nested=(adapters/seawallgrpc adapters/seawallredis)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# fetch_from_head makes go fetch Seawall from a local git URL that has only HEAD,
# its ancestors and their tags. It switches to an empty module cache, so that
# nothing unpublished stays in the real one, which still serves other modules.
fetch_from_head() {
	git init -q --bare -b main "$scratch/seawall"
	git push -q --no-verify "$scratch/seawall" HEAD:refs/heads/main $(git tag --merged HEAD --format='%(refname)')
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/seawall.insteadOf" GIT_CONFIG_VALUE_0="https://$root"
	GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
	export GOPROXY GOPRIVATE=$root GOMODCACHE=$scratch/modules GOFLAGS=-modcacherw GOWORK=off
}
