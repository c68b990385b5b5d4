from names import initials, tidy, without_title

assert initials("ada king") == "AK"
assert initials("Jean luc picard") == "JLP"
assert tidy(" a \t b ") == "a b"
assert without_title("Dr. Who") == "Who"
