"""Records on their way out: reports, bundles and traces."""
