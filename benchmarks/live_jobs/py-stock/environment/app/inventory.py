import json


class OutOfStock(Exception):
    pass


class Inventory:
    """Quantities by product code."""

    def __init__(self):
        self._stock = {}

    def add(self, code, quantity=1):
        self._stock[code] = self._stock.get(code, 0) + quantity

    def take(self, code, quantity=1):
        if self._stock.get(code, 0) < quantity:
            raise OutOfStock(code)
        self._stock[code] -= quantity

    def low(self, threshold=3):
        # Sorted so that reports are stable.
        return sorted(c for c, q in self._stock.items() if q < threshold)

    def to_json(self):
        return json.dumps(self._stock, sort_keys=True)


def load(text):
    inventory = Inventory()
    for code, quantity in json.loads(text).items():
        inventory.add(code, quantity)
    return inventory
