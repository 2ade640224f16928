package bank;

import clockwarden.TestGuard;
import clockwarden.spring.RunOnce;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import javax.sql.DataSource;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Primary;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.scheduling.annotation.EnableScheduling;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** On MariaDB. Each method has one slot, which comes as soon as the application has started. */
@Configuration
@EnableAutoConfiguration
@EnableScheduling
public class Bank {
  private static final String CRON = "0 0 3 * * *";

  /** Runs it. */
  public static void main(String[] args) {
    SpringApplication.run(Bank.class, args).getBean(TestGuard.class).advance(Duration.ofHours(4));
  }

  @Bean
  TestGuard clock() {
    return new TestGuard();
  }

  @Bean
  @Primary
  JpaTransactionManager transactionManager(EntityManagerFactory entities) {
    return new JpaTransactionManager(entities);
  }

  @Bean
  JdbcTransactionManager jdbcManager(DataSource pool) {
    return new JdbcTransactionManager(pool);
  }

  @Bean
  ThreadPoolTaskScheduler reports() {
    return new ThreadPoolTaskScheduler();
  }

  @Bean
  ScheduledExecutorService plain() {
    return Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "plain"));
  }

  @Bean
  Methods methods(JdbcTemplate jdbc, EntityManager entities) {
    return new Methods(jdbc, entities);
  }

  @Entity(name = "payout")
  static class Payout {
    @Id String job;

    Payout() {}

    Payout(String job) {
      this.job = job;
    }
  }

  static class Methods {
    private final JdbcTemplate jdbc;
    private final EntityManager entities;

    Methods(JdbcTemplate jdbc, EntityManager entities) {
      this.jdbc = jdbc;
      this.entities = entities;
    }

    @Scheduled(cron = CRON, zone = "UTC", scheduler = "reports") @RunOnce(value = "isolated", transaction = true)
    @Transactional(transactionManager = "jdbcManager", isolation = Isolation.SERIALIZABLE)
    public void isolated() {
      pay(jdbc.queryForObject("SELECT @@tx_isolation", String.class) + " on " + Thread.currentThread().getName());
    }

    @Scheduled(cron = CRON, zone = "UTC", scheduler = "plain") @RunOnce("plain")
    public void plain() {
      pay("on " + Thread.currentThread().getName());
    }

    @Scheduled(cron = CRON, zone = "UTC") @RunOnce(value = "stale", maxLate = "10m")
    public void stale() {
      pay("stale");
    }

    @Scheduled(cron = CRON, zone = "UTC") @RunOnce(value = "slow", transaction = true) @Transactional(timeout = 3)
    public void slow() {
      pay("slow");
      jdbc.execute("SELECT SLEEP(3600)");
    }

    @Scheduled(cron = CRON, zone = "UTC") @RunOnce(value = "entity", transaction = true)
    public void entity() {
      entities.persist(new Payout("entity"));
    }

    @Scheduled(cron = CRON, zone = "UTC") @RunOnce(value = "throws", transaction = true)
    public void throwsWithUnwrittenEntity() {
      entities.persist(new Payout("throws"));
      TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
        @Override
        public void afterCommit() {
          System.out.println("told of a commit");
        }
      });
      throw new IllegalStateException("the bank is closed");
    }

    @Scheduled(cron = CRON, zone = "UTC") @RunOnce(value = "unwritable", transaction = true)
    public void unwritable() {
      entities.persist(new Payout("too long".repeat(100)));
    }

    @Scheduled(cron = CRON, zone = "UTC") @RunOnce(value = "regrets", transaction = true) @jakarta.transaction.Transactional
    public void regrets() {
      pay("regrets");
      TransactionAspectSupport.currentTransactionStatus().setRollbackOnly();
    }

    @Scheduled(cron = CRON, zone = "UTC") @RunOnce(value = "deadlock", transaction = true) @Transactional
    public void repeatsAfterDeadlock() {
      try {
        jdbc.update("UPDATE accounts SET n = n + 1 WHERE id = 1");
        System.out.println("has one lock");
        jdbc.update("UPDATE accounts SET n = n + 1 WHERE id = 2");
        pay("deadlock");
      } catch (DataAccessException error) {
        pay("repeated");
        jdbc.execute(Methods::commit);
      }
    }

    private static Object commit(Connection connection) throws SQLException {
      connection.commit();
      return null;
    }

    private void pay(String job) {
      jdbc.update("INSERT INTO payout VALUES (?)", job);
    }
  }
}
