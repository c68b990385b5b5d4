class Queue {
  constructor() {
    this.items = [];
  }

  push(item) {
    this.items.push(item);
  }

  peek() {
    return this.items[0];
  }

  shift() {
    return this.items.shift();
  }

  get size() {
    return this.items.length;
  }
}

module.exports = Queue;
