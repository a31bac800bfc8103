#!/usr/bin/env bash
# build_image.sh CLIP GLOSS ARCHIVE
# Builds the Dockerfile's CPU image with no container engine or registry, runs check_image.py in it with no network,
# and saves it for `docker load`.
set -euo pipefail
clip=$1 gloss=$2 archive=$3
repository=$(cd "$(dirname "$0")/.." && pwd)

fail() { echo "$1" >&2; exit 1; }
[ -f "$clip" ] || fail "There is no clip $clip. Set SIGNSERVE_TEST_DATA, or name your own: make image CLIP=FILE GLOSS=WORD"
[ "$(id -u)" = 0 ] && [ -f /etc/debian_version ] || fail "This needs root on Debian. Elsewhere, use: docker build -t signserve ."

packages=(buildah debootstrap iproute2 netavark)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
# vfs, chroot and low limits ask the least of the kernel, so this also works inside a container.
buildah=(buildah --root "$work/storage" --runroot "$work/state" --storage-driver vfs)
limits=(--ulimit nofile=1024:1024 --ulimit nproc=1024:1024)
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker

echo "Making a Debian base, with Python in /usr/local as the default base has it"
unshare --mount debootstrap --variant=minbase --include=ca-certificates,python3-venv bookworm "$work/debian" >"$work/log" ||
  fail "$(tail "$work/log")"
chroot "$work/debian" sh -c 'apt-get clean && /usr/bin/python3 -m venv /usr/local'
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$work/debian" /
"${buildah[@]}" commit --quiet --rm "$base" localhost/base

# While it builds, pip trusts the certificates that this machine does. They are not kept in the image.
"${buildah[@]}" build "${limits[@]}" --volume /etc/ssl/certs:/etc/ssl/certs:ro --pull=false \
  --build-arg BASE=localhost/base --target cpu --tag localhost/signserve "$repository"

install -D -m 644 -t "$work/check" "$repository/docker/check_image.py" "$clip"
container=$("${buildah[@]}" from "${limits[@]}" --pull=false localhost/signserve)
start='{{range .Docker.Config.Entrypoint}}{{.}} {{end}}{{range .Docker.Config.Cmd}}{{.}} {{end}}'
read -ra command <<<"$("${buildah[@]}" inspect --format "$start" "$container")"
unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
  "${buildah[@]}" run --volume "$work/check:/check:ro" "$container" -- \
  python /check/check_image.py "/check/$(basename "$clip")" "$gloss" "${command[@]}"

mkdir -p "$(dirname "$archive")"
rm -f "$archive"
"${buildah[@]}" push --quiet localhost/signserve "docker-archive:$archive:signserve:latest"
echo "The image is in $archive ($(du -m "$archive" | cut -f1) MiB)."
