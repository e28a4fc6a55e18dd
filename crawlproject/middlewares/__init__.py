"""Downloader middlewares. Every request passes them, the browser's included."""
