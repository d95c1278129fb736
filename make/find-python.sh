#!/bin/sh
# Usage: find-python.sh VERSION
# Print the path of a Python interpreter of VERSION, such as 3.13. If there is none, install one
# with uv or conda. If that fails too, print installation instructions and exit with status 1.

version=$1
conda_prefix=$PWD/.envs/.interpreters/$version
PATH=$PATH:$PWD/.venv/bin

# A pyenv shim can be on PATH and not run, so each candidate is executed. A virtual environment
# resolves to its base interpreter, which remains when the environment is recreated.
exit_if_found() {
    for candidate in \
        "python$version" \
        "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python \
        "$conda_prefix/bin/python" \
        "$(uv python find --system --no-project "$version" 2>/dev/null)"
    do
        "$candidate" -c 'import sys; print(sys._base_executable)' 2>/dev/null && exit 0
    done
}

install_with() {
    command -v "$1" >/dev/null || return
    echo "Installing Python $version with $1" >&2
    "$@" >&2
    exit_if_found
}

exit_if_found
install_with uv python install --no-bin "$version"
for conda in micromamba mamba conda; do
    install_with "$conda" create --yes --quiet --prefix "$conda_prefix" \
        --override-channels --channel conda-forge "python=$version"
done

echo "Python $version was not found. Install it with \`uv python install $version\`," \
    "\`pyenv install $version\` or your package manager, and run make again."
exit 1
