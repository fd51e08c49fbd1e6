package fleetpulse.peer;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Reads what a {@link Packer} wrote, in the same order. */
final class Unpacker {
  private final ByteBuffer in;

  Unpacker(byte[] bytes) { in = ByteBuffer.wrap(bytes); }

  long count() {
    long value = 0;
    for (int shift = 0;; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  long ordered() { return in.getLong(); }

  Long whole() {
    long value = count();
    return value == 0 ? null : value - 1;
  }

  Double real() { return count() == 0 ? null : in.getDouble(); }

  String text() {
    int size = (int) count() - 1;
    if (size < 0) {
      return null;
    }
    int from = in.position();
    in.position(from + size);
    return new String(in.array(), from, size, StandardCharsets.UTF_8);
  }
}
