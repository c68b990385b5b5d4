"""The extension API, and the finding, trusting and loading of extensions."""
