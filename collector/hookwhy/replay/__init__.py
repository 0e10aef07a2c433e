"""Running a hook again, on a recorded or a made-up event."""
