"""gearwatch beside what a capable user would write."""
