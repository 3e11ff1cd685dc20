#!/bin/sh
# Runs a command in a network namespace that has only loopback, since Ray calls out by itself.
# Loaders in there share no cache, budget or cores with those outside.
export PATH="$PATH:/usr/sbin:/sbin"
exec unshare -rnu sh -c 'ip link set lo up && hostname localhost && exec "$@"' sh "$@"
