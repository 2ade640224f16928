package clockwarden.redisson;

import clockwarden.ClockGuard;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.misc.CompletableFutureWrapper;

/**
 * Redisson's locks, taken only on a safe clock. A call that may wait for the lock waits for the clock too. Renewal and release
 * are never refused. Nor is a holder's further hold, unless the call is asynchronous or the lock is a multi lock. Refusals are
 * logged, and a call with no time limit throws an IllegalStateException after a minute with no agent.
 */
public final class GuardedLocks {
  private static final System.Logger LOG = System.getLogger("clockwarden");
  private static final long WARN_EVERY_NS = 10_000_000_000L;
  /** For all locks, since a program may guard a new one for each call. */
  private static final AtomicLong WARNED_AT = new AtomicLong(System.nanoTime() - WARN_EVERY_NS);

  private GuardedLocks() {}

  /** Also for a fair, read, write or multi lock. Guard a multi lock as a whole, and not its parts. */
  public static RLock guard(RLock lock, ClockGuard clock) {
    return proxy(RLock.class, lock, clock);
  }

  /** The same, for a lock that gives fencing tokens. */
  public static RFencedLock guard(RFencedLock lock, ClockGuard clock) {
    return proxy(RFencedLock.class, lock, clock);
  }

  private static <L extends RLock> L proxy(Class<L> type, L lock, ClockGuard clock) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, new Gate(lock, clock)));
  }

  private static final class Gate implements InvocationHandler {
    private static final long RETRY_MS = 100;
    /** Longer than a restart of the agent. */
    private static final long NO_AGENT_MS = 60_000;

    private final RLock lock;
    private final ClockGuard clock;

    Gate(RLock lock, ClockGuard clock) {
      this.lock = Objects.requireNonNull(lock, "lock");
      this.clock = Objects.requireNonNull(clock, "clock");
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] args) throws Throwable {
      String name = method.getName();
      if ("equals".equals(name)) {
        return proxy == args[0];
      }
      boolean tries = name.startsWith("tryLock");
      if (!tries && !name.startsWith("lock")) {
        return call(method, args);
      }
      Object refused = name.contains("Token") ? null : false;
      if (!name.endsWith("Async")) {
        return take(method, args, tries, refused);
      }
      ClockGuard.Verdict verdict = clock.check();
      if (verdict.safe()) {
        return call(method, args);
      }
      warn(verdict);
      return new CompletableFutureWrapper<>(tries ? CompletableFuture.completedFuture(refused)
          : CompletableFuture.failedFuture(refusal(verdict)));
    }

    private Object take(Method method, Object[] args, boolean tries, Object refused) throws Throwable {
      // Each tryLock that has arguments begins with its wait, and ends with the unit.
      TimeUnit unit = tries && args != null ? (TimeUnit) args[args.length - 1] : null;
      long waitMs = unit != null ? unit.toMillis((Long) args[0]) : tries ? 0 : Long.MAX_VALUE;
      long startedAt = System.nanoTime();
      long heardMs = clock.steadyNow();
      boolean wasInterrupted = false;
      try {
        for (boolean isFirst = true; ; isFirst = false) {
          long leftMs = waitMs - (System.nanoTime() - startedAt) / 1_000_000;
          if (!isFirst && leftMs <= 0) {
            return refused;
          }
          ClockGuard.Verdict verdict = isFirst ? clock.check() : clock.peek();
          if (verdict.safe() || isFirst && holds() > 0) {
            if (unit != null && !isFirst) {
              args[0] = unit.convert(Duration.ofMillis(leftMs));
            }
            Object result = call(method, args);
            // The clock may have stepped during the wait for the lock.
            if (tries && Objects.equals(result, refused) || clock.peek().safe() || holds() > 1) {
              return result;
            }
            lock.unlock();
          } else {
            warn(verdict);
          }
          if (verdict.safe() || verdict.reasons().stream().noneMatch(reason -> "agent_unreachable".equals(reason.code()))) {
            heardMs = clock.steadyNow();
          } else if (!tries && clock.steadyNow() - heardMs >= NO_AGENT_MS) {
            throw refusal(verdict);
          }
          try {
            Thread.sleep(Math.max(0, Math.min(RETRY_MS, leftMs)));
          } catch (InterruptedException error) {
            if (method.getExceptionTypes().length > 0) {
              throw error;
            }
            wasInterrupted = true;
          }
        }
      } finally {
        if (wasInterrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }

    private static IllegalStateException refusal(ClockGuard.Verdict verdict) {
      return new IllegalStateException("clockwarden: the clock is " + verdict);
    }

    private static void warn(ClockGuard.Verdict verdict) {
      long last = WARNED_AT.get();
      if (System.nanoTime() - last >= WARN_EVERY_NS && WARNED_AT.compareAndSet(last, System.nanoTime())) {
        LOG.log(System.Logger.Level.WARNING, "no guarded lock is taken, since the clock is " + verdict);
      }
    }

    private int holds() {
      try {
        return lock.getHoldCount();
      } catch (UnsupportedOperationException error) {
        // A multi lock does not count them.
        return 0;
      }
    }

    private Object call(Method method, Object[] args) throws Throwable {
      try {
        return method.invoke(lock, args);
      } catch (InvocationTargetException error) {
        throw error.getCause();
      }
    }
  }
}
