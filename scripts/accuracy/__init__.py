"""Recording the true call stacks of real programs, and scoring debuggers against them."""
