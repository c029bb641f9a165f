"""Times commands against each other, and checks that they give the same output."""
