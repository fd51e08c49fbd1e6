package fleetpulse.peer;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Writes fields by position, much as Avro does. A null takes one byte. See {@link Unpacker}. */
final class Packer {
  private static final int LONGEST_NUMBER = 10;

  private ByteBuffer out = ByteBuffer.allocate(96);

  /** A varint, for what is never negative. */
  Packer count(long value) {
    reserve(LONGEST_NUMBER);
    long rest = value;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      out.put((byte) (rest | 0x80));
    }
    out.put((byte) rest);
    return this;
  }

  /** Big-endian, so that keys sort by it. */
  Packer ordered(long value) {
    reserve(Long.BYTES).putLong(value);
    return this;
  }

  Packer whole(Long value) { return count(value == null ? 0 : value + 1); }

  Packer real(Double value) {
    return value == null ? count(0) : count(1).ordered(Double.doubleToRawLongBits(value));
  }

  Packer text(String value) {
    if (value == null) {
      return count(0);
    }
    byte[] utf8 = value.getBytes(StandardCharsets.UTF_8);
    count(utf8.length + 1).reserve(utf8.length).put(utf8);
    return this;
  }

  byte[] bytes() { return Arrays.copyOf(out.array(), out.position()); }

  private ByteBuffer reserve(int size) {
    if (out.remaining() < size) {
      out = ByteBuffer.allocate(2 * (out.position() + size)).put(out.flip());
    }
    return out;
  }
}
