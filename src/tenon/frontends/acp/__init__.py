"""The Agent Client Protocol, through which editors host Tenon."""
