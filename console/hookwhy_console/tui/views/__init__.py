"""One module for each list: where its rows come from, its columns, and its own keys."""
