# container: a real systemd, booted over a throw-away overlay of this machine's root. It has only
# its own loopback, starts none of the machine's services, and cannot see the checkout.
# shellcheck shell=bash disable=SC2154 # `run` sets here, work and deb.

container_cgroup='' container_pid='' container_init=''

inside() {
    nsenter --target "$container_init" --all env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

find_container_init() {
    container_init=$(head -n 1 "$container_cgroup/payload/init.scope/cgroup.procs") &&
        inside test -S /run/systemd/private
}

container_is_up_or_gone() {
    find_container_init || ! kill -0 "$container_pid"
}

# The test's folder ./share appears inside as /share, with the package in it.
container_open() {
    ((EUID == 0)) || skip "a systemd container needs root"
    local hierarchy cgroup
    hierarchy=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) ||
        skip "cgroup2 is not mounted"
    cgroup=$hierarchy$(sed -n 's/^0:://p' /proc/self/cgroup)/gantry-test-$$
    mkdir "$cgroup" || skip "cannot make a cgroup for the container"
    container_cgroup=$cgroup
    unshare --mount --pid --net --cgroup --fork true || skip "cannot make namespaces"

    mkdir -p share layers root
    cp "$deb" share/gantry.deb
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        exec unshare --mount --pid --net --cgroup --fork --kill-child --mount-proc \
            "$here/boot" "$(realpath "$here/../..")"
    ) &>boot.log &
    container_pid=$!
    eventually container_is_up_or_gone
    find_container_init || skip "systemd does not boot in a container here: $(tail -n 1 boot.log)"
    eventually inside systemctl is-active basic.target
}

# container_close TEST_STATUS
container_close() {
    if [[ $1 != 0 && $1 != 77 && -n $container_init ]]; then
        inside journalctl --no-pager --lines 80
    fi
    if [[ -n $container_pid ]]; then
        kill -KILL "$container_pid"
        wait "$container_pid"
    fi 2>/dev/null
    [[ -z $container_cgroup ]] || eventually find "$container_cgroup" -depth -type d -delete
}
