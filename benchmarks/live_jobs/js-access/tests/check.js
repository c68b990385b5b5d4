const assert = require("assert");
const { canEdit } = require("access.js");

assert(canEdit({ id: 1, roles: ["admin"] }, { owner: 2 }));
assert(canEdit({ id: 2, roles: [] }, { owner: 2 }));
assert(!canEdit({ id: 3, roles: [] }, { owner: 2 }));
