function isEven(n) {
  return n % 2 === 0;
}

function range(count) {
  return Array.from({ length: count }, (_, i) => i);
}

function sum(values) {
  return values.reduce((a, b) => a + b, 0);
}

module.exports = { isEven, range, sum };
