"""Pictures in and out, and their colours.

Every image tensor in stylezoo is N×3×H×W, sRGB, 0 to 1.
"""
