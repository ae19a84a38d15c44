"""Frozen networks that measure pictures, and the objectives built on them."""
