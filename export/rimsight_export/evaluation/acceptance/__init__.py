"""How well a model judges whole frames."""
