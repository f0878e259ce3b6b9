# shellcheck shell=bash
# What the scripts share: installing what is missing, finding JDKs, and building. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
readonly jdk_versions=(8 11 17 21 25)
readonly build_packages=(gcc libc6-dev cmake ninja-build zlib1g-dev libunwind-dev libiberty-dev libnanopb-dev
    libevent-dev uthash-dev)

# Run as root, the tests start JVMs as the user nobody, who must be able to read the JDKs and the build.
if ((EUID == 0)); then
    cache=${CPROF_CACHE:-/var/cache/cprof}
    umask 022
else
    cache=${CPROF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cprof}
fi

say() { printf '== %s\n' "$*" >&2; }

fail() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

open_to_test_users() {
    ((EUID != 0)) || setpriv --reuid=65534 --regid=65534 --clear-groups test -r "$1"
}

if [[ -n ${CPROF_BUILD:-} ]]; then
    build=$(realpath -m "$CPROF_BUILD")
else
    build=$root/build
fi

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@")
    ((EUID == 0)) || command=(sudo "${command[@]}")
    "${command[@]}" >/dev/null
}

missing_packages() {
    local package
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || echo "$package"
    done
}

install_packages() {
    say "Installing with apt-get$( ((EUID == 0)) || echo ', through sudo'): $*"
    [[ -n ${package_lists_are_fresh:-} ]] || apt_get update || say "apt-get update failed; trying the lists at hand"
    package_lists_are_fresh=yes
    apt_get install -y --no-install-recommends "$@"
}

# need_packages PACKAGE...: Debian packages that the caller cannot do without.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed. Needed are the likes of: $*"
        return
    fi
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} == 0)) || install_packages "${missing[@]}" || fail "could not install: ${missing[*]}"
}

# want_packages PACKAGE...: tools that only some tests use. Without one, its tests are skipped and say so.
want_packages() {
    command -v apt-get >/dev/null || return 0
    local missing package
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]} == 0)) || install_packages "${missing[@]}"; then
        return
    fi
    for package in "${missing[@]}"; do
        install_packages "$package" || say "Going on without $package"
    done
}

is_ubuntu() { grep -Eqs '^ID(_LIKE)?=.*ubuntu' /etc/os-release; }

# conda_prefix NAME PACKAGE...: makes sure that $cache/NAME holds these packages of conda-forge.
conda_prefix() {
    local prefix=$cache/$1
    shift
    [[ $(cat "$prefix/.complete" 2>/dev/null) == "$*" ]] && return
    command -v micromamba >/dev/null || return
    say "Fetching $* from conda-forge into $prefix"
    rm -rf "$prefix"
    mkdir -p "$cache"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 &&
        echo "$*" >"$prefix/.complete"
}

# Prints the major version of the HotSpot JDK at $1; nothing for a JRE or another kind of JVM.
jdk_version() {
    [[ -x $1/bin/javac && -f $1/include/jvmti.h ]] || return 0
    local banner pattern='version "(1\.)?([0-9]+).*Server VM'
    banner=$("$1/bin/java" -version 2>&1) || return 0
    if [[ $banner =~ $pattern ]]; then
        echo "${BASH_REMATCH[2]}"
    fi
}

# Fills the array jdks, which maps a major version to a home. The first that is found of a version counts.
jdks=()
add_jdks() {
    local home version
    for home; do
        version=$(jdk_version "$home")
        if [[ -n $version && -z ${jdks[version]:-} ]] && open_to_test_users "$home/bin/java"; then
            jdks[version]=$(realpath "$home")
        fi
    done
}

add_installed_jdks() {
    local javac
    javac=$(realpath "$(command -v javac)" 2>/dev/null) || true
    add_jdks "${JAVA_HOME:-}" "${javac%/bin/javac}" /usr/lib/jvm/* "$HOME"/.sdkman/candidates/java/* "$HOME"/.jdks/*
}

# Sets build_jdk to the oldest JDK from 11 on, and installs the system's if there is none.
need_build_jdk() {
    local attempt version
    for attempt in as-it-is after-installing; do
        [[ $attempt == as-it-is ]] || need_packages default-jdk-headless
        add_installed_jdks
        for version in "${!jdks[@]}"; do
            if ((version >= 11)); then
                build_jdk=${jdks[version]}
                return
            fi
        done
    done
    fail "the build needs a JDK, 11 or later; set JAVA_HOME to one"
}

# Exports CPROF_JDKS, unless the caller has set it: each supported JDK that is installed or that micromamba can fetch.
# Sets left_out to the other versions.
find_test_jdks() {
    left_out=()
    [[ -z ${CPROF_JDKS:-} ]] || return 0
    local version
    add_installed_jdks
    for version in "${jdk_versions[@]}"; do
        if [[ -z ${jdks[version]:-} ]] && conda_prefix "jdk-$version" "openjdk=$version"; then
            add_jdks "$cache/jdk-$version/lib/jvm" "$cache/jdk-$version"
        fi
        [[ -n ${jdks[version]:-} ]] || left_out+=("$version")
    done
    for version in "${!jdks[@]}"; do
        if ((version >= jdk_versions[0] && version <= jdk_versions[-1])); then
            CPROF_JDKS=${CPROF_JDKS:+$CPROF_JDKS:}${jdks[version]}
        fi
    done
    export CPROF_JDKS
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
    local folder=$1
    shift
    [[ ${CI:-} != true ]] || set -- -DCPROF_WERROR=ON "$@"
    need_packages "${build_packages[@]}"
    [[ -n ${build_jdk:-} ]] || need_build_jdk
    CMAKE_GENERATOR=Ninja cmake --log-level=WARNING -S "$root" -B "$folder" -DJAVAC="$build_jdk/bin/javac" "$@" >/dev/null
}

# build_in FOLDER [CMAKE_OPTION...]
build_in() {
    configure "$@"
    say "Building in $1"
    local log=$1/build.log
    cmake --build "$1" --parallel "$(nproc)" >"$log" 2>&1 || {
        grep -v '^\[ *[0-9]' "$log" >&2
        fail "the build failed"
    }
}

# Builds cprof with its tests and workloads, and exports CPROF_BUILD. Takes CMake options.
build_for_tests() {
    need_packages libcmocka-dev g++
    if [[ -z ${CPROF_BUILD:-} ]] && ! open_to_test_users "$root/CMakeLists.txt"; then
        build=$cache/build-$(cksum <<<"$root" | cut -d ' ' -f 1)
    fi
    build_in "$build" -DCPROF_TESTS=ON "$@"
    export CPROF_BUILD=$build
}
