. ./backup.sh
[ "$KEEP_DAYS" = 30 ]
[ "$COMPRESSION_LEVEL" = 7 ]
