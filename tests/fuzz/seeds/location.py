OPTIONS = ["-max_len=256"]


def seeds(fixtures):
    """Each opcode, with operands on the stack and bytes after it for its own."""
    for opcode in range(256):
        yield bytes([opcode % 3, 0x35, 0x77, 0x08, opcode, 0x45, 0x01, 0x00, 0x00, 0x9F, 0x93, 4])
