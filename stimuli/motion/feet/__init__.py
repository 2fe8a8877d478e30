"""Find foot contacts, and keep planted feet still."""
