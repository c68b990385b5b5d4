"""The response side: applying a reply's code blocks, repairing them and checking the result."""
