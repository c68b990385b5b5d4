const assert = require("assert");
const { greet, farewell } = require("lib/greet.js");

assert.strictEqual(greet("ann"), "Hello, Ann!");
assert.strictEqual(greet("ann", "Hi"), "Hi, Ann!");
assert.strictEqual(farewell("ann"), "Goodbye, Ann.");
