"""Pushing a zoo to the Hugging Face Hub. `remote.py` reads it back, as it reads any URL."""
