package fleetpulse.peer;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import java.io.IOException;

/** Reads Unix seconds or milliseconds, told apart by size, as milliseconds. */
final class UnixTimeDeserializer extends JsonDeserializer<Long> {
  private static final double LEAST_MILLISECONDS = 1e11;

  @Override
  public Long deserialize(JsonParser parser, DeserializationContext context) throws IOException {
    double time = parser.getDoubleValue();
    return Math.round(time < LEAST_MILLISECONDS ? time * 1000 : time);
  }
}
