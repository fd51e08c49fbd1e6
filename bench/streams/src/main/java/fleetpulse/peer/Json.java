package fleetpulse.peer;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.module.blackbird.BlackbirdModule;
import java.io.IOException;
import java.util.Map;
import org.apache.kafka.common.errors.SerializationException;

/** Jackson, set up once. */
final class Json {
  private static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .addModule(new BlackbirdModule())
          .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
          .build()
          .setDefaultPropertyInclusion(JsonInclude.Include.NON_NULL);
  private static final ObjectReader EVENTS = MAPPER.readerFor(JobEvent.class);

  private Json() {}

  static JobEvent readEvent(byte[] message) {
    try {
      JobEvent event = message == null ? null : EVENTS.readValue(message);
      if (event == null || event.type == null || event.job == null || event.time <= 0) {
        throw new SerializationException("a job event needs a type, a job and a time");
      }
      return event;
    } catch (IOException error) {
      throw new SerializationException(error);
    }
  }

  static Map<String, Object> readMap(String text) {
    try {
      return MAPPER.readValue(text, new TypeReference<>() {});
    } catch (IOException error) {
      throw new SerializationException(error);
    }
  }

  static String write(Object value) {
    try {
      return MAPPER.writeValueAsString(value);
    } catch (IOException error) {
      throw new SerializationException(error);
    }
  }
}
