"""A study's plan and cost before it runs, and its tables afterwards."""
