#!/bin/sh
tests=$(dirname "$0")
NODE_PATH=. node "$tests/check.js"
echo $(($? == 0)) > "${REWARD_FILE:-/logs/verifier/reward.txt}"
