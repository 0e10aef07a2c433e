#!/bin/sh
# At the start of a session: tell the model where things stand.
echo "Branch fix/discount-rounding. Run the tests with pytest -q."
