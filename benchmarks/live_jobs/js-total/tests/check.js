const assert = require("assert");
const cart = require("cart.js");

const items = [{ price: 4, count: 2 }];
assert.strictEqual(cart.subtotal(items), 8);
assert.strictEqual(cart.total(items), 10);
assert.strictEqual(cart.calc, undefined);
