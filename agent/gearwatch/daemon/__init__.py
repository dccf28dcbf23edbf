"""The main thread: from the pipeline's reports to alarms, records and outputs."""
