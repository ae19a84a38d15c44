"""Parameters: read from YAML, validated, and resolved into one recipe per model. No torch."""
