from inventory import load

assert load('{"a": 2, "b": 5}').total_units() == 7
assert load("{}").total_units() == 0
