"""The paper's five tables and its figures, with the settings of its Appendix B."""
