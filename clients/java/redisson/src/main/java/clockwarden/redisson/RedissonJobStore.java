package clockwarden.redisson;

import clockwarden.JobStore;
import clockwarden.StoreException;
import java.util.List;
import org.redisson.api.RScript;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;

/** Claims in Redis, through your own client. Its codec does not matter, and its timeouts apply. */
public final class RedissonJobStore implements JobStore {
  // The ledger has no TTL, which a forward step on the Redis host would expire.
  private static final String LEDGER = "clockwarden:v1:job:";
  private static final String ALIVE = "clockwarden:v1:alive:";
  // pcall, because another library's lock of the same name is a string.
  private static final String IS_OWNER = "redis.pcall('hexists', KEYS[1], ARGV[1]) == 1";
  // It takes no token, as Redisson's own RLock takes none: the work is given that of its claim.
  private static final String TAKE = "if redis.call('exists', KEYS[1]) == 1 and not (" + IS_OWNER + ") then return '0' end\n"
      + "redis.call('hset', KEYS[1], ARGV[1], '1') return tostring(redis.call('pexpire', KEYS[1], ARGV[2]))";
  private static final String RENEW = "return tostring(" + IS_OWNER + " and redis.call('pexpire', KEYS[1], ARGV[2]))";
  private static final String RELEASE = "if not (" + IS_OWNER + ") then return '0' end\n"
      + "local channel = 'redisson_lock__channel:' .. (KEYS[1]:find('{', 1, true) and KEYS[1] or '{' .. KEYS[1] .. '}')\n"
      + "redis.call('del', KEYS[1]) redis.pcall('publish', channel, '0') redis.pcall('spublish', channel, '0') return '1'";

  private final RScript scripts;

  /** It does no I/O. */
  public RedissonJobStore(RedissonClient redisson) {
    scripts = redisson.getScript(StringCodec.INSTANCE);
  }

  @Override
  public Revision read(String job) {
    String[] fields = run("local fields = redis.call('hmget', KEYS[1], 'revision', 'ledger')\n"
        + "return (fields[1] or '0') .. ' ' .. (fields[2] or '')", LEDGER + job).split(" ", 2);
    return new Revision(Long.parseLong(fields[0]), fields[1].isEmpty() ? null : fields[1]);
  }

  @Override
  public boolean propose(String job, long onRevision, String text) {
    return "1".equals(run("if (redis.call('hget', KEYS[1], 'revision') or '0') ~= ARGV[1] then return '0' end\n"
        + "redis.call('hset', KEYS[1], 'revision', ARGV[1] + 1, 'ledger', ARGV[2])\n"
        + "return '1'", LEDGER + job, Long.toString(onRevision), text));
  }

  @Override
  public void heartbeat(String owner) {
    run("redis.call('set', KEYS[1], 1, 'px', ARGV[1]) return ''", ALIVE + owner, Long.toString(HEARTBEAT_TTL_MS));
  }

  @Override
  public void leave(String owner) {
    run("return tostring(redis.call('del', KEYS[1]))", ALIVE + owner);
  }

  @Override
  public Pulse pulse(String owner) {
    String[] fields = run("local time = redis.call('time')\n"
        + "return time[1] .. ' ' .. time[2] .. ' ' .. redis.call('pttl', KEYS[1])", ALIVE + owner).split(" ");
    long nowMs = Long.parseLong(fields[0]) * 1000 + Long.parseLong(fields[1]) / 1000;
    long leftMs = Long.parseLong(fields[2]);
    return new Pulse(nowMs, leftMs < 0 ? 0 : nowMs + leftMs - HEARTBEAT_TTL_MS);
  }

  @Override
  public long timeMs() {
    return Long.parseLong(run("local time = redis.call('time')\n"
        + "return time[1] .. string.format('%03d', math.floor(time[2] / 1000))", ALIVE));
  }

  @Override
  public Gate gate(String name, long ttlMs) {
    String ttl = Long.toString(ttlMs);
    return owner -> "1".equals(run(TAKE, name, owner, ttl))
        ? new Hold(() -> "1".equals(run(RENEW, name, owner, ttl)), () -> run(RELEASE, name, owner)) : null;
  }

  /** Always as a write, since Redisson sends reads to a replica, which may lag. */
  private String run(String script, String key, Object... values) {
    try {
      return scripts.eval(key, RScript.Mode.READ_WRITE, script, RScript.ReturnType.VALUE, List.of(key), values);
    } catch (RuntimeException error) {
      throw new StoreException(error.getMessage(), error);
    }
  }
}
