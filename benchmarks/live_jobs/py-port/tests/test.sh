#!/bin/sh
tests=$(dirname "$0")
PYTHONPATH=. python3 "$tests/check.py"
echo $(($? == 0)) > "${REWARD_FILE:-/logs/verifier/reward.txt}"
