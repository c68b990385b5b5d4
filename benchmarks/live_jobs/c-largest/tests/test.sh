#!/bin/sh
tests=$(dirname "$0")
cc -I. "$tests/check.c" -o check.out && ./check.out
echo $(($? == 0)) > "${REWARD_FILE:-/logs/verifier/reward.txt}"
