from tenon.bundled.permissions.read_only import is_read_only

assert is_read_only("git log --oneline | head")
assert not is_read_only("sort -o out.txt in.txt")
