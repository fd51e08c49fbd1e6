package fleetpulse.peer;

import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** A job's progress and GPU time, folded from its events in the order that they arrive. */
final class Job {
  static final Serde<Job> SERDE = Serdes.serdeFrom(
      (topic, job) -> job.pack(), (topic, bytes) -> bytes == null ? null : unpack(bytes));

  private static final double MS_PER_HOUR = 3_600_000;
  /** A trainer's report this soon after an end is clock skew, and opens no attempt. */
  private static final long SKEW_MS = 60_000;

  public long events;
  public long attempts;
  public long newestTime;
  public Long step;
  public Long checkpointStep;
  public Double throughput;
  public double gpus;
  /** GPU time is booked up to here. Null between attempts. */
  public Long runningSince;
  public Long lastEnd;
  public double bookedGpuMs;

  void apply(JobEvent event) {
    ++events;
    if (event.time >= newestTime) {
      newestTime = event.time;
      noteProgress(event);
    }
    if (event.gpus != null && event.gpus != gpus) {
      // An attempt's first size reaches back to its start.
      if (gpus > 0) {
        bookUntil(event.time);
      }
      gpus = event.gpus;
    }
    if (event.type == JobEvent.Type.ENDED) {
      end(event);
    } else if (runningSince == null && opensAttempt(event)) {
      open(event.time);
    }
  }

  double gpuHours() { return bookedGpuMs / MS_PER_HOUR; }

  /** What a running attempt has accrued besides. */
  double unbookedGpuHours(long now) {
    return runningSince == null ? 0 : gpus * (now - runningSince) / MS_PER_HOUR;
  }

  private void noteProgress(JobEvent event) {
    if (event.step != null) {
      step = event.step;
    }
    if (event.type == JobEvent.Type.CHECKPOINT) {
      checkpointStep = event.step;
    }
    if (event.throughput != null) {
      throughput = event.throughput;
    }
  }

  private boolean opensAttempt(JobEvent event) {
    if (event.type == JobEvent.Type.STARTED || event.type == JobEvent.Type.RESUMED) {
      return lastEnd == null || event.time >= lastEnd;
    }
    boolean isClearOfEnd = lastEnd == null || event.time > lastEnd + SKEW_MS;
    return event.type == JobEvent.Type.PROGRESS && isClearOfEnd;
  }

  private void open(long time) {
    ++attempts;
    runningSince = time;
  }

  private void end(JobEvent event) {
    if (lastEnd != null && event.time < lastEnd) {
      return;
    }
    if (runningSince == null && event.started != null) {
      open(lastEnd == null ? event.started : Math.max(event.started, lastEnd));
    }
    bookUntil(event.time);
    runningSince = null;
    lastEnd = event.time;
  }

  private void bookUntil(long time) {
    if (runningSince != null && time > runningSince) {
      bookedGpuMs += gpus * (time - runningSince);
      runningSince = time;
    }
  }

  private byte[] pack() {
    Packer out = new Packer().count(events).count(attempts).count(newestTime);
    out.whole(step).whole(checkpointStep).real(throughput).real(gpus);
    return out.whole(runningSince).whole(lastEnd).real(bookedGpuMs).bytes();
  }

  private static Job unpack(byte[] bytes) {
    Unpacker in = new Unpacker(bytes);
    Job job = new Job();
    job.events = in.count();
    job.attempts = in.count();
    job.newestTime = in.count();
    job.step = in.whole();
    job.checkpointStep = in.whole();
    job.throughput = in.real();
    job.gpus = in.real();
    job.runningSince = in.whole();
    job.lastEnd = in.whole();
    job.bookedGpuMs = in.real();
    return job;
  }
}
