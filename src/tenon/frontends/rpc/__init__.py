"""`--mode rpc`: JSON lines over stdio."""
