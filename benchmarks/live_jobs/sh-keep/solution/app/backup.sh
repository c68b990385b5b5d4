#!/bin/sh
# Shared by the nightly jobs.

BACKUP_DIR="${BACKUP_DIR:-/var/backups/app}"

KEEP_DAYS=30

COMPRESSION_LEVEL=7

archive_name() {
    printf '%s/%s.tar.gz\n' "$BACKUP_DIR" "$1"
}

list_expired() {
    find "$BACKUP_DIR" -name '*.tar.gz' -mtime +"$KEEP_DAYS"
}
