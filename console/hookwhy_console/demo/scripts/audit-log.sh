#!/bin/sh
# Before a shell command: keep a copy of the request.
read -r payload
printf '%s\n' "$payload" >>"$HOME/audit.jsonl"
