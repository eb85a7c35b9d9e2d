#!/usr/bin/env bash
# Usage: is-started.sh ASSIGNMENT
# Exits with 1 if the assignment's folder is missing, or holds only starter code and given files.
set -euo pipefail

work=$1
given=.course/assignments/$work/given

files_in() {
    (cd "$1" && find . -mindepth 1 \( -name '.*' -o -name __pycache__ -o -name README.md \) -prune \
        -o ! -type d -print0)
}

is_copy_of() {
    while IFS= read -r -d '' file; do
        if [[ -e $1/$file || ! -e $given/$file ]]; then
            diff --strip-trailing-cr "$1/$file" "$work/$file" >/dev/null 2>&1 || return 1
        fi
    done < <(files_in "$1" && files_in "$work")
}

[[ -d $work ]] || exit 1
for template in ".course/student_template/$work"/*/; do
    if [[ -d $template ]] && is_copy_of "$template"; then
        exit 1
    fi
done
