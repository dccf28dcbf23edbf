"""From a source to a report: `feed`, `timekeeper`, `gatherer`, `mailbox`, `worker`, `inbox`."""
