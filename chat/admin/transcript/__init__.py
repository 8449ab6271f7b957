"""A conversation for staff: what the customer saw, and beside each reply how it came about."""
