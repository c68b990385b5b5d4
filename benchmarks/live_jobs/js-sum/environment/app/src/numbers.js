function isEven(n) {
  return n % 2 === 0;
}

function range(count) {
  return Array.from({ length: count }, (_, i) => i);
}

module.exports = { isEven, range };
