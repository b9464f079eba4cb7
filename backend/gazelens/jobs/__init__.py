"""Everything slow is a job: what a job kind is, and the runners and workers that run jobs."""
