"""Ways in for customers who have no password."""
