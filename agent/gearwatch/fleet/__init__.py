"""Many machines, as seen from outside their agents."""
