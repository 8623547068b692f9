"""What reading and writing TensorBoard's event files have in common."""

import google_crc32c


def checksum(data: bytes) -> int:
    """The masked CRC-32C that follows a record's length, and its data."""
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
