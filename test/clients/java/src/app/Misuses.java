package app;

import clockwarden.ClockGuard;
import clockwarden.JobStore;
import clockwarden.TestGuard;
import clockwarden.spring.ClockwardenAutoConfiguration;
import clockwarden.spring.RunOnce;
import jakarta.transaction.Transactional.TxType;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.TransactionManagementConfigurer;
import org.springframework.transaction.annotation.Transactional;

/** Starts a context with each of its beans, and prints what came of it. */
final class Misuses {
  private static final String CRON = "0 0 3 * * *";

  private Misuses() {}

  /** The JVM must exit by itself. */
  public static void main(String[] args) {
    for (Class<?> bean : Misuses.class.getDeclaredClasses()) {
      try (var context = new AnnotationConfigApplicationContext()) {
        context.registerBean(ClockGuard.class, () -> new TestGuard());
        if (bean != NoStore.class) {
          context.registerBean(JobStore.class, JobStore::inMemory);
        }
        if (bean.getSimpleName().startsWith("OtherManager")) {
          DataSource pool = new DriverManagerDataSource();
          context.registerBean(DataSource.class, () -> pool);
          context.registerBean("own", TransactionManager.class,
              () -> new JdbcTransactionManager(pool), it -> it.setPrimary(true));
          context.registerBean("other", TransactionManager.class,
              () -> new JdbcTransactionManager(new DriverManagerDataSource()));
        }
        context.register(Right.class, bean, ClockwardenAutoConfiguration.class);
        context.refresh();
        System.out.println(bean.getSimpleName() + ": started");
      } catch (RuntimeException error) {
        System.out.println(bean.getSimpleName() + ": " + NestedExceptionUtils.getMostSpecificCause(error).getMessage());
      }
    }
  }

  @EnableScheduling
  static class Right {
    @Scheduled(cron = CRON) @RunOnce(value = "right", catchUp = "latest")
    private void run() {}
  }

  static class NoStore {}

  static class OwnProcessor extends ScheduledAnnotationBeanPostProcessor {}

  static class Alone {
    @RunOnce("a")
    void run() {}
  }

  static class FixedDelay {
    @Scheduled(fixedDelay = 1000) @RunOnce("a")
    void run() {}
  }

  static class FixedDelayString {
    @Scheduled(fixedDelayString = "PT1S") @RunOnce("a")
    void run() {}
  }

  static class OnlyInitialDelay {
    @Scheduled(initialDelay = 1000) @RunOnce("a")
    void run() {}
  }

  static class CronAndRate {
    @Scheduled(cron = CRON, fixedRate = 1000) @RunOnce("a")
    void run() {}
  }

  static class PartOfASecond {
    @Scheduled(fixedRateString = "1500ms") @RunOnce("a")
    void run() {}
  }

  static class LongDelay {
    @Scheduled(fixedRateString = "PT10M", initialDelay = 367, timeUnit = TimeUnit.DAYS) @RunOnce("a")
    void run() {}
  }

  static class NoAttempt {
    @Scheduled(cron = CRON) @RunOnce(value = "a", attempts = 0)
    void run() {}
  }

  static class SameName {
    @Scheduled(cron = CRON) @RunOnce("right")
    void run() {}
  }

  static class TwoSchedules {
    @Scheduled(cron = CRON) @Scheduled(cron = "0 0 15 * * *") @RunOnce("a")
    void run() {}
  }

  static class AlsoLocked {
    @Scheduled(cron = CRON) @RunOnce("a") @SchedulerLock(name = "a")
    void run() {}
  }

  static class CommitsApart {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true) @Transactional(propagation = Propagation.REQUIRES_NEW)
    void run() {}
  }

  @Transactional(propagation = Propagation.NOT_SUPPORTED)
  static class InNoTransaction {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true)
    void run() {}
  }

  static class OtherManager {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true) @Transactional("other")
    void run() {}
  }

  @Transactional(transactionManager = "other")
  static class OtherManagerOfClass {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true)
    void run() {}
  }

  @Qualifier("other")
  static class OtherManagerByQualifier {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true) @Transactional
    void run() {}
  }

  record OtherManagerByDefault(@Qualifier("other") TransactionManager annotationDrivenTransactionManager)
      implements TransactionManagementConfigurer {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true) @jakarta.transaction.Transactional
    void run() {}
  }

  static class JakartaCommitsApart {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true) @jakarta.transaction.Transactional(TxType.REQUIRES_NEW)
    void run() {}
  }

  @Transactional(readOnly = true)
  static class ReadOnly {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true)
    void run() {}
  }

  static class KeepsFailure {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true) @Transactional(noRollbackFor = Exception.class)
    void run() {}
  }

  @jakarta.transaction.Transactional(dontRollbackOn = Exception.class)
  static class JakartaKeepsFailure {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true)
    void run() {}
  }

  static class LateAndCatchingUp {
    @Scheduled(cron = CRON) @RunOnce(value = "a", catchUp = "1h", maxLate = "1m")
    void run() {}
  }

  static class NoScheduler {
    @Scheduled(cron = CRON, scheduler = "absent") @RunOnce("a")
    void run() {}
  }

  static class InBackground {
    @Scheduled(cron = CRON) @RunOnce("a") @Async
    void run() {}
  }

  static class Returns {
    @Scheduled(cron = CRON) @RunOnce("a")
    Future<?> run() {
      return null;
    }
  }

  static class FiveFields {
    @Scheduled(cron = "0 3 * * *") @RunOnce("a")
    void run() {}
  }

  static class Never {
    @Scheduled(cron = "0 0 3 30 2 *") @RunOnce("a")
    void run() {}
  }

  static class BadZone {
    @Scheduled(cron = CRON, zone = "Europe/Berln") @RunOnce("a")
    void run() {}
  }

  static class NoUnit {
    @Scheduled(cron = CRON) @RunOnce(value = "a", catchUp = "24")
    void run() {}
  }

  static class NoDatabase {
    @Scheduled(cron = CRON) @RunOnce(value = "a", transaction = true)
    void run() {}
  }
}
