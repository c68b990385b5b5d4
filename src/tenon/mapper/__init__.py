"""The code mapper: merges a model's edit into a file's text, or refuses. No disk, no model."""
