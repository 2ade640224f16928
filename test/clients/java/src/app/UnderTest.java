package app;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import clockwarden.ClockGuard;
import clockwarden.JobRun;
import clockwarden.spring.RunOnce;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.data.jpa.JpaRepositoriesAutoConfiguration;
import org.springframework.boot.autoconfigure.orm.jpa.HibernateJpaAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** A user's own tests, for JUnit. */
final class UnderTest {
  private static final String LINE = "clockwarden.job-store=memory";
  private static final String NO_DATABASE =
      "spring.autoconfigure.exclude=org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration";

  private UnderTest() {}

  @EnableAutoConfiguration(exclude = {HibernateJpaAutoConfiguration.class, JpaRepositoriesAutoConfiguration.class})
  @EnableScheduling
  static class Shop {
    final BlockingQueue<Long> secondAttempts = new LinkedBlockingQueue<>();
    @Autowired ObjectProvider<JdbcTemplate> jdbc;
    @Autowired ClockGuard clock;

    /** The first attempt at each slot fails after its writes. */
    @Scheduled(fixedRate = 1000) @RunOnce(value = "pay", transaction = true, attempts = 2, backoffMs = 0, gate = "bank")
    void pay() throws SQLException {
      JobRun run = JobRun.current();
      if (jdbc.getIfAvailable() != null) {
        run.connection().prepareStatement("CREATE TABLE IF NOT EXISTS payouts (attempt int)").execute();
        run.connection().prepareStatement("INSERT INTO payouts VALUES (" + run.attempt() + ")").execute();
        jdbc.getObject().update("INSERT INTO payouts VALUES (?)", 10 * run.attempt());
      }
      if (run.attempt() == 1) {
        throw new IllegalStateException("the bank is closed");
      }
      secondAttempts.add(run.slot().toEpochMilli());
    }
  }

  abstract static class Runs {
    @Autowired Shop shop;

    @Test
    void runsEachSlot() throws InterruptedException {
      long firstMs = shop.secondAttempts.take();
      assertEquals(firstMs + 1000, shop.secondAttempts.take());
      assertTrue(shop.clock.awaitSafe(Duration.ofMinutes(1)));
      shop.jdbc.ifAvailable(jdbc -> assertEquals(List.of(2, 20),
          jdbc.queryForList("SELECT DISTINCT attempt FROM payouts ORDER BY attempt", Integer.class)));
    }
  }

  @SpringBootTest(classes = Shop.class, properties = LINE)
  static class OnH2 extends Runs {}

  @SpringBootTest(classes = Shop.class, properties = {LINE, NO_DATABASE})
  static class WithNoDatabase extends Runs {}

  @SpringBootTest(classes = Shop.class)
  static class OnH2WithoutTheLine extends Runs {}
}
