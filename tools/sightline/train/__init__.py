"""The trainer of the shipped MRI prior. Run it as `python -m sightline.train`."""
