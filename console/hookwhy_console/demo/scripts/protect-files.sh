#!/bin/sh
# Before an edit: keep the agent away from settings and from migrations that have been applied.
read -r payload
case $payload in
*'/.env"'* | */migrations/*)
    echo "Blocked: this file is protected and must not be edited." >&2
    exit 1
    ;;
esac
