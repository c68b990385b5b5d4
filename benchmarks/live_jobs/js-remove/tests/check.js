const assert = require("assert");
const money = require("money.js");

assert(!require("fs").readFileSync("money.js", "utf8").includes("oldFormat"));
assert.strictEqual(money.format(150), "$1.50");
assert.strictEqual(money.parse("$1.50"), 150);
