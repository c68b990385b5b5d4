const assert = require("assert");
const { sum, range, isEven } = require("src/numbers.js");

assert.strictEqual(sum(range(4)), 6);
assert(isEven(sum([])));
