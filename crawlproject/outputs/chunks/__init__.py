"""Cuts documents into pieces that stand alone, for search, embeddings and vector stores."""
