"""RTDE's wire format, from Universal Robots' guide: a package is its length, a letter for its kind, and a payload."""

import struct

RTDE_PORT = 30004
PROTOCOL = 2
ASK_PROTOCOL, ASK_VERSION, TEXT, DATA, OUTPUTS, INPUTS, START, PAUSE = b"VvMUOISP"

_HEADER = struct.Struct(">HB")


def package(kind: int, payload: bytes = b"") -> bytes:
    return _HEADER.pack(_HEADER.size + len(payload), kind) + payload


class Packages:
    """Cuts a byte stream into packages, wherever TCP split or joined them."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        """The kind and payload of each that `data` completes. Raises ConnectionError if the stream isn't RTDE."""
        self._buffer += data
        found = []
        while len(self._buffer) >= _HEADER.size:
            size, kind = _HEADER.unpack_from(self._buffer)
            if size < _HEADER.size or kind not in b"VvMUOISP":
                raise ConnectionError(f"a package claims {size} bytes and kind {kind}, which is not RTDE")
            if len(self._buffer) < size:
                break
            found.append((kind, bytes(self._buffer[_HEADER.size : size])))
            del self._buffer[:size]
        return found
