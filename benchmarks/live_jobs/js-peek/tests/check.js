const assert = require("assert");
const Queue = require("queue.js");

const queue = new Queue();
queue.push("a");
queue.push("b");
assert.strictEqual(queue.peek(), "a");
assert.strictEqual(queue.size, 2);
assert.strictEqual(queue.shift(), "a");
