# Shared by the install scripts. Source it; do not run it.

root=$(cd "$(dirname "$0")/.." && pwd)

# Tools and test applications live outside the checkout, so every clone reuses them.
# e2e/testbed finds the same folder.
cache=${BELAY_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/belay-dev}

say() { printf '%s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

can_apt() {
	have apt-get && { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; }
}

apt_get() {
	set -- env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

apt_update() {
	[ -n "${apt_updated:-}" ] || apt_get update
	apt_updated=1
}

# apt_install PACKAGE... installs those that are missing.
apt_install() {
	missing=
	for package; do
		dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
	done
	[ -n "$missing" ] || return 0
	can_apt || die "These Debian packages are missing. Install them with: sudo apt-get install$missing"
	say "Installing$missing"
	apt_update
	apt_get install -y --no-install-recommends $missing >/dev/null
}

# once NAME STAMP COMMAND... fills $cache/NAME, known to COMMAND as $dir, unless it
# was already filled for this STAMP. An interrupted install leaves no stamp.
once() {
	dir=$cache/$1 stamp=$2
	shift 2
	mkdir -p "$cache"
	(
		if have flock; then flock 9; fi
		[ "$(cat "$dir/.installed" 2>/dev/null)" != "$stamp" ] || exit 0
		say "Installing $dir"
		rm -rf "$dir"
		"$@"
		printf '%s\n' "$stamp" >"$dir/.installed"
	) 9>"$dir.lock"
}

# conda_create SPEC... makes $dir an environment of conda-forge packages.
conda_create() {
	have micromamba || die "micromamba is needed to install $*. Get it with 'brew install micromamba', or as
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html says, then run this again."
	micromamba create -q -y -p "$dir" --override-channels -c conda-forge "$@" >/dev/null
}

# deb_unpack PACKAGE... unpacks Debian packages into $dir. Installing them would start services.
deb_unpack() {
	have apt-get || die "This test application comes from Debian's packages ($*), so it needs Debian 12."
	if can_apt; then apt_update; fi
	mkdir -p "$dir/debs"
	(cd "$dir/debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@")
	for deb in "$dir"/debs/*.deb; do dpkg -x "$deb" "$dir"; done
	rm -r "$dir/debs"
}

# npm_install FOLDER installs FOLDER's locked packages into $dir.
npm_install() {
	have npm || die "Node.js 20 or later is needed, with npm. Get it from https://nodejs.org or your package manager."
	mkdir -p "$dir"
	cp "$1/package.json" "$1/package-lock.json" "$dir"
	(cd "$dir" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null)
}

checksum() { cat "$@" | cksum; }
