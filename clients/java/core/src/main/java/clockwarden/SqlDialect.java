package clockwarden;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Objects;
import java.util.stream.Stream;

/** What differs between the databases. */
enum SqlDialect {
  POSTGRES(
      "(kind varchar(16) NOT NULL, name varchar(255) NOT NULL, revision bigint NOT NULL, document text NOT NULL,"
          + " PRIMARY KEY (kind, name))",
      "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
      "ON CONFLICT (kind, name) DO UPDATE SET revision = excluded.revision"),
  // Binary, because the default collation makes "Settle" and "settle" one name.
  MYSQL(
      "(kind varbinary(16) NOT NULL, name varbinary(255) NOT NULL, revision bigint NOT NULL, document longblob NOT NULL,"
          + " PRIMARY KEY (kind, name)) ENGINE = InnoDB",
      "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000",
      "ON DUPLICATE KEY UPDATE revision = VALUES(revision)");

  /** MariaDB's own code for a failure to serialize. */
  private static final int RECORD_HAS_CHANGED = 1020;
  private static final int MOST_CAUSES = 100;

  final String columns;
  /** The server's wall clock. */
  final String nowMs;
  /** Ends an INSERT so that it overwrites the revision of a row that exists. */
  final String orSetRevision;

  SqlDialect(String columns, String nowMs, String orSetRevision) {
    this.columns = columns;
    this.nowMs = nowMs;
    this.orSetRevision = orSetRevision;
  }

  static SqlDialect of(Connection connection) throws SQLException {
    String product = connection.getMetaData().getDatabaseProductName();
    if (!product.matches("PostgreSQL|MySQL|MariaDB")) {
      throw new SQLFeatureNotSupportedException("claims are kept in PostgreSQL, MySQL or MariaDB, and this is " + product);
    }
    return "PostgreSQL".equals(product) ? POSTGRES : MYSQL;
  }

  /** Whether it is, or comes from, a deadlock or a failure to serialize. The same statements may work the next time. */
  static boolean isConflict(Throwable error) {
    return Stream.iterate(error, Objects::nonNull, Throwable::getCause).limit(MOST_CAUSES)
        .filter(SQLException.class::isInstance).map(SQLException.class::cast)
        .anyMatch(cause -> String.valueOf(cause.getSQLState()).matches("40001|40P01")
            || cause.getErrorCode() == RECORD_HAS_CHANGED);
  }
}
