function format(cents) {
  return "$" + (cents / 100).toFixed(2);
}

function oldFormat(cents) {
  return cents / 100 + " USD";
}

function parse(text) {
  return Math.round(Number(text.replace("$", "")) * 100);
}

module.exports = { format, oldFormat, parse };
