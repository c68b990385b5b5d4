from stats import mean, median, spread

assert median([4, 1, 3, 2]) == 2.5
assert median([5, 1, 3]) == 3
assert mean([1, 2]) == 1.5
assert spread([]) == 0
