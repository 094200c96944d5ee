# packages: installs the Debian packages that a command of ./dev needs, and only missing ones.
# shellcheck shell=bash

package_is_present() {
    if [[ $1 == *:* ]]; then
        command -v "${1#*:}" >/dev/null
    elif [[ $1 == libclang-rt-dev ]]; then
        # Ubuntu 22.04 has no such package: there the sanitizers' run-time comes with clang.
        compgen -G "$(clang -print-resource-dir 2>/dev/null)/lib/*/libclang_rt.fuzzer*" >/dev/null
    else
        [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]
    fi
}

apt_as_root() {
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@" >&2
}

# need_packages PACKAGE[:COMMAND]...
need_packages() {
    [[ -z ${GANTRY_NO_INSTALL:-} ]] || return 0
    command -v apt-get >/dev/null ||
        die "packages are installed only on Debian and Ubuntu. Install this system's equivalents" \
            "of the following, then run again with GANTRY_NO_INSTALL=1: ${*%%:*}"

    local package missing=()
    for package in "$@"; do
        package_is_present "$package" || missing+=("${package%%:*}")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || command -v sudo >/dev/null ||
        die "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"

    say "installing ${missing[*]}"
    apt_as_root update || say "apt-get update failed; trying the package lists at hand"
    if [[ $(apt-cache show libclang-rt-dev 2>/dev/null) != Package:* ]]; then
        missing=("${missing[@]/#libclang-rt-dev/clang}")
    fi
    apt_as_root install --yes --no-install-recommends "${missing[@]}" ||
        die "could not install ${missing[*]}. Mend what apt reports above, then run again"
}
