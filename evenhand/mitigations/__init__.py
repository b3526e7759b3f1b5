"""Ways of closing a gap, one module a method."""
