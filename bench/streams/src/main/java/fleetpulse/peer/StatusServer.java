package fleetpulse.peer;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.errors.InvalidStateStoreException;
import org.apache.kafka.streams.state.KeyValueIterator;
import org.apache.kafka.streams.state.QueryableStoreTypes;
import org.apache.kafka.streams.state.ReadOnlyKeyValueStore;

/** Answers on loopback, by interactive query: /status, /totals and /job?cluster=&job=&from=&to=. */
final class StatusServer {
  private final KafkaStreams streams;
  private final LongAdder eventsRead;
  private final LongAdder recordsRestored;

  StatusServer(KafkaStreams streams, LongAdder eventsRead, LongAdder recordsRestored) {
    this.streams = streams;
    this.eventsRead = eventsRead;
    this.recordsRestored = recordsRestored;
  }

  /** Returns its URL. */
  String start() throws IOException {
    InetAddress loopback = InetAddress.getByName("127.0.0.1");
    HttpServer server = HttpServer.create(new InetSocketAddress(loopback, 0), 0);
    server.createContext("/status", exchange -> answer(exchange, query -> status()));
    server.createContext("/totals", exchange -> answer(exchange, query -> totals()));
    server.createContext("/job", exchange -> answer(exchange, this::job));
    server.start();
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  private Map<String, Object> status() {
    Map<String, Object> status = new HashMap<>();
    status.put("state", streams.state());
    status.put("is_queryable", isQueryable());
    status.put("events_read", eventsRead.sum());
    status.put("records_restored", recordsRestored.sum());
    return status;
  }

  private boolean isQueryable() {
    try {
      store(JobProcessor.JOBS).approximateNumEntries();
      store(JobProcessor.HISTORY).approximateNumEntries();
      return true;
    } catch (InvalidStateStoreException notYet) {
      return false;
    }
  }

  /** Running attempts accrue up to the newest event of any job. */
  private Map<String, Object> totals() {
    long jobs = 0;
    long events = 0;
    long now = 0;
    double gpuHours = 0;
    List<Job> running = new ArrayList<>();
    try (KeyValueIterator<String, Job> all = this.<String, Job>store(JobProcessor.JOBS).all()) {
      while (all.hasNext()) {
        Job job = all.next().value;
        ++jobs;
        events += job.events;
        now = Math.max(now, job.newestTime);
        gpuHours += job.gpuHours();
        if (job.runningSince != null) {
          running.add(job);
        }
      }
    }
    for (Job job : running) {
      gpuHours += job.unbookedGpuHours(now);
    }
    return Map.of("gpu_hours", gpuHours, "jobs", jobs, "running_jobs", running.size(), "events",
        events, "as_of_ms", now);
  }

  private Map<String, Object> job(Map<String, String> query) {
    String cluster = query.getOrDefault("cluster", "default");
    String job = query.getOrDefault("job", "");
    long from = Long.parseLong(query.getOrDefault("from", "0"));
    long to = query.containsKey("to") ? Long.parseLong(query.get("to")) : Long.MAX_VALUE;
    List<JobEvent> events = new ArrayList<>();
    ReadOnlyKeyValueStore<Bytes, byte[]> history = store(JobProcessor.HISTORY);
    try (KeyValueIterator<Bytes, byte[]> range =
             history.range(Bytes.wrap(JobEvent.historyPrefix(cluster, job, from).bytes()),
                 Bytes.wrap(JobEvent.historyPrefix(cluster, job, to).bytes()))) {
      range.forEachRemaining(row -> events.add(JobEvent.fromHistory(row.key.get(), row.value)));
    }
    Map<String, Object> answer = new HashMap<>();
    answer.put("job", store(JobProcessor.JOBS).get(JobProcessor.jobKey(cluster, job)));
    answer.put("history", events);
    return answer;
  }

  private <K, V> ReadOnlyKeyValueStore<K, V> store(String name) {
    return streams.store(
        StoreQueryParameters.fromNameAndType(name, QueryableStoreTypes.<K, V>keyValueStore()));
  }

  private static void answer(HttpExchange exchange, Function<Map<String, String>, Object> route)
      throws IOException {
    try (exchange) {
      int status = 200;
      Object answer;
      try {
        answer = route.apply(parameters(exchange.getRequestURI().getRawQuery()));
      } catch (InvalidStateStoreException | IllegalArgumentException error) {
        status = error instanceof InvalidStateStoreException ? 503 : 400;
        answer = Map.of("error", error.toString());
      }
      byte[] body = Json.write(answer).getBytes(StandardCharsets.UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(status, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  private static Map<String, String> parameters(String query) {
    Map<String, String> parameters = new HashMap<>();
    for (String pair : query == null ? new String[0] : query.split("&")) {
      String[] parts = pair.split("=", 2);
      if (parts.length == 2) {
        parameters.put(parts[0], URLDecoder.decode(parts[1], StandardCharsets.UTF_8));
      }
    }
    return parameters;
  }
}
