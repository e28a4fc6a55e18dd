"""Readers of Apache Nutch's files."""
