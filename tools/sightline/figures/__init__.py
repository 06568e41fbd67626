"""Figures for a paper, from a sweep's report. They need matplotlib."""
