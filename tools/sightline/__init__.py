"""Python tools of sightline."""
