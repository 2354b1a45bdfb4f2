# Fetches from this machine's Debian mirrors without changing the machine: apt keeps its lists and
# downloads in a folder that the caller chooses, and believes that no package is installed.
# Other scripts read this file with the shell's "." command.

# Usage: private_apt_start FOLDER TYPE ARCHITECTURE
# TYPE is "deb" for built packages, or "deb-src" for their sources. FOLDER is an absolute path.
private_apt_start() {
    apt_folder=$1 apt_architecture=$3
    mkdir -p "$1/lists/partial" "$1/cache/archives/partial" "$1/parts"
    : >"$1/status"
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Origin: Debian' 'Component: main' |
        sort -u | sed "s/^/$2 /" >"$1/sources.list"
    if [ ! -s "$1/sources.list" ]; then
        echo "$0: apt knows no Debian mirror. This needs Debian, after apt-get update." >&2
        return 1
    fi
    private_apt update
}

# Runs apt-get with these arguments, in the state that private_apt_start prepared.
private_apt() {
    apt-get -qq -o Dir::State::Lists="$apt_folder/lists" -o Dir::State::status="$apt_folder/status" \
        -o Dir::Cache="$apt_folder/cache" -o Dir::Etc::SourceList="$apt_folder/sources.list" \
        -o Dir::Etc::SourceParts="$apt_folder/parts" -o APT::Sandbox::User="$(id -un)" \
        -o APT::Architecture="$apt_architecture" -o APT::Architectures="$apt_architecture" "$@"
}

# Usage: private_apt_unpack FOLDER PACKAGE...
# Unpacks built packages and all that they depend on in FOLDER, and then deletes apt's own folder.
private_apt_unpack() {
    unpack_folder=$1
    shift
    private_apt install --download-only --no-install-recommends "$@"
    for package in "$apt_folder"/cache/archives/*.deb; do
        dpkg -x "$package" "$unpack_folder"
    done
    rm -rf "$apt_folder"
}
