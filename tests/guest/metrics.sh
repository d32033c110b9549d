#!/bin/sh
# Records two of Arm's metrics, from the tables in ./tables.
set -eu
rec --tables tables -M ipc,backend_stalled_cycles known loop 10000000
