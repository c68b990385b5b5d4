import tenon

original = "def area(r):\n    return 3 * r * r\n\n\ndef name():\n    return 'circle'\n"
edit = "def area(r):\n    return 3.14 * r * r\n# ... existing code ...\n"
assert tenon.merge(original, edit, path="shapes.py") == original.replace("3 *", "3.14 *")
