import tenon

original = """\
class Cart:
    def add(self, item):
        self.items.append(item)

    def total(self):
        return sum(item.price for item in self.items)
"""
snippet = """\
// ... existing code ...
    def add(self, item):
        check(item)
        // ... existing code ...
"""
merged = tenon.merge(original, snippet, path="cart.py")
assert merged == original.replace("item):\n", "item):\n        check(item)\n")

try:
    tenon.merge(original, "# ...\n        count += 1\n# ...\n", path="cart.py")
except tenon.MergeRefused as refusal:
    assert refusal.hunk == "        count += 1"  # also .reason, and .candidates: line numbers
