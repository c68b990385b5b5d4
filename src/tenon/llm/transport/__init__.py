"""Getting bytes to and from a provider."""
