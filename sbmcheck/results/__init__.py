"""The data models that several features print or store."""
