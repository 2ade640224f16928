package clockwarden;

import clockwarden.redisson.GuardedLocks;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Commands for Redisson's locks, bare and guarded. */
final class LocksDriver {
  private final RedissonClient redisson;

  LocksDriver(String[] words) {
    redisson = connect(words[0], words[1]);
  }

  static RedissonClient connect(String shape, String url) {
    Config config = new Config().setThreads(2).setNettyThreads(2);
    if ("single".equals(shape)) {
      config.useSingleServer().setAddress(url).setConnectionMinimumIdleSize(1);
    } else {
      config.useClusterServers().addNodeAddress(url).setMasterConnectionMinimumIdleSize(1);
    }
    return Redisson.create(config);
  }

  Object obey(ClockGuard guard, String[] words) throws Exception {
    boolean isGuarded = Driver.optionsIn(words).containsKey("guarded");
    RLock lock = isGuarded ? GuardedLocks.guard(redisson.getLock(words[1]), guard) : redisson.getLock(words[1]);
    RFencedLock bare = redisson.getFencedLock(words[1]);
    RFencedLock fenced = isGuarded ? GuardedLocks.guard(bare, guard) : bare;
    return switch (words[0]) {
      // A lease of an hour: a waiter that is not woken sleeps far longer than a test may take.
      case "tryLock" -> lock.tryLock(Long.parseLong(words[2]), 3_600_000, TimeUnit.MILLISECONDS);
      case "tryLockAsync" -> lock.tryLockAsync().get();
      case "lockAsync" -> lock.lockAsync().get();
      case "fencedLock" -> fenced.lockAndGetToken();
      case "startLock" -> {
        new Thread(() -> System.out.println("ended " + Driver.resultOf(fenced::lockAndGetToken))).start();
        yield "done";
      }
      case "tryFencedLock" -> fenced.tryLockAndGetToken();
      case "multiLock" -> GuardedLocks.guard(redisson.getMultiLock(lock, redisson.getLock(words[2])), guard).tryLock();
      case "unlock" -> {
        lock.unlock();
        yield "done";
      }
      case "example" -> GuardedTryLock.run(guard, bare, token -> System.out.println("token " + token));
      default -> throw new IllegalArgumentException(words[0]);
    };
  }
}
