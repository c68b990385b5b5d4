#!/bin/sh
tests=$(dirname "$0")
sh -e "$tests/check.sh"
echo $(($? == 0)) > "${REWARD_FILE:-/logs/verifier/reward.txt}"
