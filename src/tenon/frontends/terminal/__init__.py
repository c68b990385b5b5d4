"""The interactive front end. It draws inline, so the terminal keeps its own scrollback, search and copy."""
