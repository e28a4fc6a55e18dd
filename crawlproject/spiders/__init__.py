"""The project's spiders. Your own can live here too."""
