package app;

import clockwarden.TestGuard;
import clockwarden.spring.ClockwardenAutoConfiguration;
import clockwarden.spring.RunOnce;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Scanner;
import javax.sql.DataSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;

/** Many jobs on one pool. Its arguments are the URL and their number. At each line of input, so many seconds pass. */
@EnableScheduling
public class Crowd {
  private static final String NAME = "#{T(java.util.UUID).randomUUID().toString()}";

  /** Runs it. */
  public static void main(String[] args) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(args[0]);
    TestGuard clock = new TestGuard();
    var context = new AnnotationConfigApplicationContext();
    context.registerBean(TestGuard.class, () -> clock);
    context.registerBean(DataSource.class, () -> pool);
    context.registerBean(JdbcTransactionManager.class, () -> new JdbcTransactionManager(pool));
    for (int count = 0; count < Integer.parseInt(args[1]) / 2; count++) {
      String name = "pair" + count;
      context.registerBean(name, Pair.class, () -> new Pair(pool, name));
    }
    context.register(Crowd.class, ClockwardenAutoConfiguration.class);
    context.refresh();
    for (Scanner input = new Scanner(System.in); input.hasNextInt(); ) {
      clock.advance(Duration.ofSeconds(input.nextInt()));
    }
  }

  record Pair(DataSource pool, String name) {
    @Scheduled(cron = "0 0 3 * * *", zone = "UTC") @RunOnce(NAME)
    void plain() {
      record("plain");
    }

    @Scheduled(cron = "0 0 3 * * *", zone = "UTC") @RunOnce(value = NAME, transaction = true)
    void withTwoConnections() throws SQLException {
      try (Connection second = pool.getConnection()) {
        record("second " + second.getAutoCommit());
      }
    }

    private void record(String way) {
      new JdbcTemplate(pool).update("INSERT INTO runs VALUES (?, ?)", name + way, Thread.currentThread().getId());
    }
  }
}
