"""What people and models read while they write."""
