package fleetpulse.peer;

import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/** Bounds memory. By default each store of each partition may take 98 MB. */
public final class RocksDbTuning implements RocksDBConfigSetter {
  private static final Cache SHARED_BLOCKS = new LRUCache(16 << 20);
  /** Also bounds a restart: Streams keeps no write-ahead log, so it restores what was unflushed. */
  private static final long WRITE_BUFFER_BYTES = 8 << 20;

  @Override
  public void setConfig(String store, Options options, Map<String, Object> settings) {
    BlockBasedTableConfig tables = (BlockBasedTableConfig) options.tableFormatConfig();
    tables.setBlockCache(SHARED_BLOCKS);
    if (store.equals(JobProcessor.HISTORY)) {
      // It is only ever read by range, which a filter of whole keys cannot help.
      tables.setFilterPolicy(null);
      tables.setBlockSize(16 << 10);
    }
    options.setTableFormatConfig(tables);
    options.setWriteBufferSize(WRITE_BUFFER_BYTES);
    options.setMaxWriteBufferNumber(2);
    options.setCompressionType(CompressionType.LZ4_COMPRESSION);
  }

  @Override
  public void close(String store, Options options) {
    // The cache is shared, and so outlives any one store.
  }
}
