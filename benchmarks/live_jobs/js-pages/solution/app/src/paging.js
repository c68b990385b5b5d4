const PAGE_SIZE = 10;

function pageCount(total) {
  return Math.ceil(total / PAGE_SIZE);
}

// Pages are numbered from 1.
function pageOf(items, number) {
  const start = (number - 1) * PAGE_SIZE;
  return items.slice(start, start + PAGE_SIZE);
}

module.exports = { pageCount, pageOf };
