"""What a built file offers and needs, and which changes to that are losses."""
