const TAX_RATE = 0.25;

function calc(items) {
  return items.reduce((sum, item) => sum + item.price * item.count, 0);
}

function total(items) {
  return calc(items) * (1 + TAX_RATE);
}

// Prices are in cents.
function format(cents) {
  return `$${(cents / 100).toFixed(2)}`;
}

module.exports = { calc, total, format };
