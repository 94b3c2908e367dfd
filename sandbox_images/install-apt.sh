#!/bin/sh
# Runs as root in the image, with the names in a skill's needs.apt as its arguments.
set -e
export DEBIAN_FRONTEND=noninteractive LC_ALL=C
mkdir -p /usr/share/man/man1 # which slim bases lack, and without which Java fails to install
apt-get update --error-on=any
# Without Pattern-Only, apt takes an unknown name that has a dot or a plus in it for a regular expression.
apt-get install --yes --no-install-recommends --no-remove -o APT::Cmd::Pattern-Only=true -- "$@"
apt-get clean
rm -rf /var/lib/apt/lists/* /var/log/apt/*
