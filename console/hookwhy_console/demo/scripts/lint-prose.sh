#!/bin/sh
# Before a file is written: check its prose, with a linter that is not installed.
prose-lint --stdin
