#!/bin/sh
# After an edit: stands in for a quick formatter.
read -r _
echo "1 file left unchanged"
