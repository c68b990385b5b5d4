from slugs import slugify

assert slugify("Hello, World") == "hello-world"
assert slugify("Hello, World", sep="_") == "hello_world"
