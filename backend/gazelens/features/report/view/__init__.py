"""From a page to a pin: where its numbers come from, its methods text, and its commands."""
