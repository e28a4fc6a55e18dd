"""Item pipelines: JS literals, then storing."""
