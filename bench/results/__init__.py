"""Image quality against every rival, and the trust map: the tables of docs/results.md."""
