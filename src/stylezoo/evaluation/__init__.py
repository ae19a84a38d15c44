"""Scoring trained models on held-out photos, and drawing their previews."""
