"""The zoo: its format, reading it from anywhere, and publishing into it. No torch."""
