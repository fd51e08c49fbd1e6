package fleetpulse.peer;

import java.io.IOException;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.LogAndContinueExceptionHandler;
import org.apache.kafka.streams.processor.StateRestoreListener;
import org.apache.kafka.streams.state.Stores;

/** Keeps each job's progress, history and GPU-hours. Arguments: TOPIC [SETTING=VALUE]... */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) throws IOException {
    Properties settings = defaultSettings();
    for (int i = 1; i < arguments.length; ++i) {
      String[] setting = arguments[i].split("=", 2);
      settings.put(setting[0], setting[1]);
    }
    LongAdder eventsRead = new LongAdder();
    RestoreCounter restored = new RestoreCounter(new LongAdder());
    KafkaStreams streams = new KafkaStreams(topology(arguments[0], eventsRead), settings);
    streams.setGlobalStateRestoreListener(restored);
    // Or the status server would keep a dead application's process alive.
    streams.setStateListener((state, before) -> {
      if (state == KafkaStreams.State.ERROR) {
        Runtime.getRuntime().halt(1);
      }
    });
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
    String url = new StatusServer(streams, eventsRead, restored.records()).start();
    System.out.println("listening on " + url);
  }

  /** Messages are keyed by job, so nothing is repartitioned. */
  private static Topology topology(String topic, LongAdder eventsRead) {
    Deserializer<JobEvent> events = (from, message) -> Json.readEvent(message);
    var jobs = Stores.keyValueStoreBuilder(
        Stores.persistentKeyValueStore(JobProcessor.JOBS), Serdes.String(), Job.SERDE);
    // Each of its keys is written once, so a cache would save no write.
    var history = Stores.keyValueStoreBuilder(
        Stores.persistentKeyValueStore(JobProcessor.HISTORY), Serdes.Bytes(), Serdes.ByteArray());
    return new Topology()
        .addSource("events", new ByteArrayDeserializer(), events, topic)
        .addProcessor("fold", () -> new JobProcessor(eventsRead), "events")
        .addStateStore(jobs.withCachingEnabled(), "fold")
        .addStateStore(history, "fold");
  }

  private static Properties defaultSettings() {
    Properties settings = new Properties();
    settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    settings.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, 1);
    settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 10_000);
    // Room for over 100,000 running jobs. It takes only what it holds.
    settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 32 << 20);
    settings.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, RocksDbTuning.class);
    settings.put(StreamsConfig.DESERIALIZATION_EXCEPTION_HANDLER_CLASS_CONFIG,
        LogAndContinueExceptionHandler.class);
    // No job spans partitions, so none need wait for another.
    settings.put(StreamsConfig.MAX_TASK_IDLE_MS_CONFIG, StreamsConfig.MAX_TASK_IDLE_MS_DISABLED);
    // A static member takes its partitions back at once after a crash.
    settings.put(StreamsConfig.mainConsumerPrefix(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG), "peer");
    settings.put(
        StreamsConfig.restoreConsumerPrefix(ConsumerConfig.MAX_POLL_RECORDS_CONFIG), 10_000);
    // A restoration's last fetch would otherwise hold up its next for half a second.
    settings.put(StreamsConfig.restoreConsumerPrefix(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG), 50);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.TRANSACTION_TIMEOUT_CONFIG), 60_000);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.COMPRESSION_TYPE_CONFIG), "lz4");
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.BATCH_SIZE_CONFIG), 256 << 10);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.LINGER_MS_CONFIG), 500);
    settings.put(StreamsConfig.producerPrefix(ProducerConfig.BUFFER_MEMORY_CONFIG), 8 << 20);
    return settings;
  }

  private record RestoreCounter(LongAdder records) implements StateRestoreListener {
    @Override
    public void onRestoreStart(TopicPartition partition, String store, long from, long to) {}

    @Override
    public void onBatchRestored(TopicPartition partition, String store, long offset, long count) {
      records.add(count);
    }

    @Override
    public void onRestoreEnd(TopicPartition partition, String store, long count) {}
  }
}
