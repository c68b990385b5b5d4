"""Reading a model's reply: its code blocks, the files that they are for, and how they combine."""
