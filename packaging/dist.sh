#!/bin/sh
# Builds a release in dist/. Run it through `make dist`, which sets VERSION and
# NFPM. Its arguments are platforms, such as linux/amd64.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# The name of an untagged commit gives no order, so its time comes first, or an upgrade could count as a downgrade.
case $VERSION in
v[0-9]*.* | [0-9]*.*) DEB_VERSION=${VERSION#v} ;;
*) DEB_VERSION=0.0.0+git$(TZ=UTC git log -1 --format=%cd --date=format-local:%Y%m%d%H%M%S 2>/dev/null || true).$VERSION ;;
esac
DEB_VERSION=$(echo "$DEB_VERSION" | tr - +)

rm -rf dist
mkdir dist
for platform; do
	os=${platform%/*} arch=${platform#*/}
	binary=dist/saltproof_${VERSION}_${os}_$arch
	[ "$os" != windows ] || binary=$binary.exe
	echo "building $binary"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o "$binary" ./cmd/saltproof
	if [ "$os" = linux ]; then
		ARCH=$arch BINARY=$binary DEB_VERSION=$DEB_VERSION "$NFPM" package --config packaging/nfpm.yaml --packager deb --target dist/
	fi
done

cd dist
if command -v sha256sum >/dev/null; then sha256sum saltproof*; else shasum -a 256 saltproof*; fi >SHA256SUMS
