"""How large a difference is, and whether it comes from a subset or from the whole group."""
