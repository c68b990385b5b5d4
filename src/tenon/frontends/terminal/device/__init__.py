"""The terminal as hardware: raw mode, decoding what it sends, and drawing rows."""
