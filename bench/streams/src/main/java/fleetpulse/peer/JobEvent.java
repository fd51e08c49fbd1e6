package fleetpulse.peer;

import com.fasterxml.jackson.annotation.JsonAnyGetter;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import java.util.HashMap;
import java.util.Map;

/** A native job event, with its times in Unix milliseconds. What is absent is null. */
final class JobEvent {
  enum Type {
    @JsonProperty("job.submitted") SUBMITTED,
    @JsonProperty("job.started") STARTED,
    @JsonProperty("job.resumed") RESUMED,
    @JsonProperty("job.progress") PROGRESS,
    @JsonProperty("job.checkpoint") CHECKPOINT,
    @JsonProperty("job.paused") PAUSED,
    @JsonProperty("job.degraded") DEGRADED,
    @JsonProperty("job.ended") ENDED
  }

  private static final Type[] TYPES = Type.values();

  public Type type;
  @JsonDeserialize(using = UnixTimeDeserializer.class) public long time;
  public String cluster = "default";
  public String job;
  public Long step;
  @JsonDeserialize(using = UnixTimeDeserializer.class) public Long started;
  public Double gpus;
  public Double throughput;
  @JsonProperty("gpu_util") public Double gpuUtil;
  @JsonProperty("duration_s") public Double durationS;
  public String state;
  public String node;
  public String hardware;
  public String model;
  public String team;
  public String user;
  /** The fields that few events carry. History keeps them, and nothing else reads them. */
  private Map<String, Object> others;

  @JsonAnySetter
  void setOther(String name, Object value) {
    if (others == null) {
      others = new HashMap<>();
    }
    others.put(name, value);
  }

  @JsonAnyGetter
  Map<String, Object> others() {
    return others;
  }

  /** Sorts by job and then time. A duplicate has the same key, and so is stored once. */
  byte[] historyKey() {
    return historyPrefix(cluster, job, time).count(type.ordinal()).whole(step).text(node).bytes();
  }

  static Packer historyPrefix(String cluster, String job, long time) {
    return new Packer().text(cluster).text(job).ordered(time);
  }

  /** Whatever the key does not hold. */
  byte[] historyValue() {
    Packer out = new Packer().whole(started);
    out.real(gpus).real(throughput).real(gpuUtil).real(durationS);
    out.text(state).text(hardware).text(model).text(team).text(user);
    return out.text(others == null ? null : Json.write(others)).bytes();
  }

  static JobEvent fromHistory(byte[] key, byte[] value) {
    JobEvent event = new JobEvent();
    Unpacker in = new Unpacker(key);
    event.cluster = in.text();
    event.job = in.text();
    event.time = in.ordered();
    event.type = TYPES[(int) in.count()];
    event.step = in.whole();
    event.node = in.text();

    in = new Unpacker(value);
    event.started = in.whole();
    event.gpus = in.real();
    event.throughput = in.real();
    event.gpuUtil = in.real();
    event.durationS = in.real();
    event.state = in.text();
    event.hardware = in.text();
    event.model = in.text();
    event.team = in.text();
    event.user = in.text();
    String others = in.text();
    event.others = others == null ? null : Json.readMap(others);
    return event;
  }
}
