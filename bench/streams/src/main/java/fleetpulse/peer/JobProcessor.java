package fleetpulse.peer;

import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Adds each event to its job's history, and folds it into the job's state. */
final class JobProcessor implements Processor<byte[], JobEvent, Void, Void> {
  static final String JOBS = "jobs";
  static final String HISTORY = "history";

  private final LongAdder eventsRead;
  private KeyValueStore<String, Job> jobs;
  private KeyValueStore<Bytes, byte[]> history;

  JobProcessor(LongAdder eventsRead) { this.eventsRead = eventsRead; }

  static String jobKey(String cluster, String job) { return cluster + '/' + job; }

  @Override
  public void init(ProcessorContext<Void, Void> context) {
    jobs = context.getStateStore(JOBS);
    history = context.getStateStore(HISTORY);
  }

  @Override
  public void process(Record<byte[], JobEvent> record) {
    JobEvent event = record.value();
    history.put(Bytes.wrap(event.historyKey()), event.historyValue());

    String key = jobKey(event.cluster, event.job);
    Job job = jobs.get(key);
    if (job == null) {
      job = new Job();
    }
    job.apply(event);
    jobs.put(key, job);
    eventsRead.increment();
  }
}
