"""The model's features, what passes learn about them, and the distance oracle."""
