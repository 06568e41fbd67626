"""The trainer of the shipped priors. Run it as `python -m sightline.train`."""
