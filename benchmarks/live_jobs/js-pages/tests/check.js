const assert = require("assert");
const { pageCount, pageOf } = require("src/paging.js");

assert.deepStrictEqual([0, 10, 11].map((total) => pageCount(total)), [0, 1, 2]);
assert.deepStrictEqual(pageOf([...Array(12).keys()], 2), [10, 11]);
