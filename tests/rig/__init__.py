"""What the tests share: building programs, crashing them, and running cairn."""
