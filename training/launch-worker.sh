#!/usr/bin/env bash
# Start one worker of a run that spans machines. Run it on each machine, with that machine's INDEX (from 0):
#
#     training/launch-worker.sh a:2222,b:2222 INDEX --data pairs.tsv --steps 100000 --out runs/big
#
# Each machine needs its own copy of the data. Only worker 0 reads and writes the run folder.
set -euo pipefail
if (($# < 3)); then
    echo "usage: $0 HOST:PORT,HOST:PORT,... INDEX TRAIN_OPTIONS..." >&2
    exit 2
fi
workers="\"${1//,/\", \"}\""
export TF_CONFIG="{\"cluster\": {\"worker\": [$workers]}, \"task\": {\"type\": \"worker\", \"index\": $2}}"
exec keras-transformer train "${@:3}"
