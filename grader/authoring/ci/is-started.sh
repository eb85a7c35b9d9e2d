#!/usr/bin/env bash
# Usage: is-started.sh ASSIGNMENT
# Exits with 1 if the assignment's folder is missing, or holds only starter code.
set -euo pipefail

[[ -d $1 ]] || exit 1
for template in ".course/student_template/$1"/*/; do
    if diff --recursive --strip-trailing-cr --exclude=README.md --exclude='.*' \
        --exclude=__pycache__ "$template" "$1" >/dev/null 2>&1; then
        exit 1
    fi
done
