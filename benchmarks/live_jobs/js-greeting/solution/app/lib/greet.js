function capitalise(word) {
  return word[0].toUpperCase() + word.slice(1);
}

function greet(name, greeting = "Hello") {
  return `${greeting}, ${capitalise(name)}!`;
}

function farewell(name) {
  return `Goodbye, ${capitalise(name)}.`;
}

module.exports = { greet, farewell };
