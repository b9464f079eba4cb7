"""The queue, its workers and leases, and what jobs leave."""
