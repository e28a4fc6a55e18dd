"""Per-site profiles. Installed as `crawlproject.profiles`."""
