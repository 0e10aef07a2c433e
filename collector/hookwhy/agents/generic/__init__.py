"""Any automation that pipes JSON into `hookwhy wrap --agent generic`."""
