"""Applying models to images, folders and video, and exporting them."""
