"""A zoo as a static site, on which a visitor can paint a photo in the browser."""
