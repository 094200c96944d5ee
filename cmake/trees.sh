# trees: the build trees of ./dev. `release` is build/ itself; the others are its sub-folders.
#
# The checked trees use clang, whose sanitizers share one run-time and so one log of reports.
# shellcheck shell=bash disable=SC2154 # ./dev sets root and the package lists.

tree_path() {
    if [[ $1 == release ]]; then echo "$root/build"; else echo "$root/build/$1"; fi
}

configure_tree() {
    local options=(-DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug -DGANTRY_TESTS=ON)
    local packages=("${build_packages[@]}" "${test_packages[@]}")
    case $1 in
    release) options=(-DCMAKE_BUILD_TYPE=RelWithDebInfo) packages=("${build_packages[@]}") ;;
    address) options+=("-DGANTRY_SANITIZE=address,undefined") ;;
    thread) options+=(-DGANTRY_SANITIZE=thread) ;;
    fuzz) options+=("-DGANTRY_SANITIZE=address,undefined" -DGANTRY_FUZZ=ON) ;;
    soak) options=(-DCMAKE_BUILD_TYPE=RelWithDebInfo -DGANTRY_TESTS=ON) ;;
    lint) ;;
    esac
    need_packages "${packages[@]}"
    options+=("-DCMAKE_C_COMPILER_LAUNCHER=$(command -v ccache || true)")
    cmake -S "$root" -B "$(tree_path "$1")" -G Ninja --log-level=WARNING "${options[@]}" >/dev/null
}

# build_tree TREE [TARGET...]
build_tree() {
    local quiet=()
    [[ -t 2 ]] || quiet=(--quiet)
    configure_tree "$1" || return
    # Ninja before 1.11 has no --quiet.
    ninja --quiet --version &>/dev/null || quiet=()
    say "building the $1 tree"
    ninja -C "$(tree_path "$1")" -j "$(nproc)" "${quiet[@]}" "${@:2}" >&2
}
