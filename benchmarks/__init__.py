"""stylezoo against pytorch/examples' fast_neural_style, side by side. See docs/performance.md."""
