import report
import shapes

assert shapes.area(2, 3) == 6
assert not hasattr(shapes, "calc")
assert shapes.perimeter(2, 3) == 10
assert report.describe(2, 3) == "2x3 covers 6"
