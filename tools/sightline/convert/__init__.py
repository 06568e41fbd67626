"""Turn checkpoints and scans into files that sightline reads. No code in a file is ever run."""
