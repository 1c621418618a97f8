"""Chapter 2 and the lecture notes: two dense blocks."""
