"""One file per published data layout."""
