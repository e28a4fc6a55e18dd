"""The URLs that a script names, read from its syntax tree."""
