package clockwarden;

import java.sql.SQLException;
import java.util.List;
import javax.sql.DataSource;

/** JDBC has no way to ask a pool for its size, so this asks the usual ones by name. */
final class PoolSize {
  /** What a pool of 10 gives. */
  static final int USUAL_CONCURRENCY = 4;
  private static final List<String> GETTERS = List.of("com.zaxxer.hikari.HikariDataSource getMaximumPoolSize",
      "org.apache.tomcat.jdbc.pool.DataSource getMaxActive", "org.apache.commons.dbcp2.BasicDataSource getMaxTotal");

  private PoolSize() {}

  /** Each run may need one connection for its claim's transaction and one for its work. One is left for the heartbeats. */
  static int concurrencyFor(DataSource pool) {
    for (String getter : GETTERS) {
      try {
        Class<?> type = Class.forName(getter.split(" ")[0], false, pool.getClass().getClassLoader());
        int size = (Integer) type.getMethod(getter.split(" ")[1]).invoke(type.isInstance(pool) ? pool : pool.unwrap(type));
        return size < 1 ? USUAL_CONCURRENCY : Math.max(1, (size - 1) / 2);
      } catch (ReflectiveOperationException | SQLException | RuntimeException ignored) {
        // It is another kind of pool.
      }
    }
    return USUAL_CONCURRENCY;
  }
}
