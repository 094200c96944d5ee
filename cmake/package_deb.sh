# package_deb: `./dev package`, which wraps what `cmake --install` installs in a Debian package.
# shellcheck shell=bash disable=SC2154 # ./dev sets root.

# Prints the Depends entries for the libraries that the programs in a staged tree link to.
# library_dependencies WORK_FOLDER
library_dependencies() (
    cd "$1" || exit
    : >debian/control
    dpkg-shlibdeps -O debian/gantry/usr/bin/gantry \
        debian/gantry/usr/libexec/gantry/{brokerd,storaged,flushd} | sed -n 's/^shlibs:Depends=//p'
)

# Prints the path of the package.
command_package() {
    (($# == 0)) || misuse "package takes no arguments"
    build_tree release
    umask 022
    local work stage version architecture libraries size deb
    work=$(tree_path release)/package
    stage=$work/debian/gantry
    rm -rf "$work"
    mkdir -p "$stage/DEBIAN"
    DESTDIR=$stage cmake --install "$(tree_path release)" --prefix /usr --strip >/dev/null
    gzip -9n "$stage/usr/share/man/man1/gantry.1"

    version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$(tree_path release)/CMakeCache.txt")
    architecture=$(dpkg --print-architecture)
    libraries=$(library_dependencies "$work")
    size=$(du -sk "$stage" | cut -f1)
    sed -e "s/@version@/$version/" -e "s/@architecture@/$architecture/" -e "s/@size@/$size/" \
        -e "s/@libraries@/$libraries/" "$root/packaging/debian/control" >"$stage/DEBIAN/control"
    install -m 644 "$root/packaging/debian/conffiles" "$stage/DEBIAN"
    install -m 755 "$root"/packaging/debian/{postinst,prerm,postrm} "$stage/DEBIAN"
    (cd "$stage" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

    deb=$(tree_path release)/gantry_${version}_$architecture.deb
    dpkg-deb --root-owner-group --build "$stage" "$deb" >/dev/null
    rm -rf "$work"
    echo "$deb"
}
