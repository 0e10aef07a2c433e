#!/bin/sh
# Before a shell command: releases go through CI.
read -r payload
case $payload in
*'npm publish'*) echo '{"decision": "deny", "reason": "Releases are published by CI, from a tag."}' ;;
esac
