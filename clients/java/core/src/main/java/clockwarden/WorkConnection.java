package clockwarden;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.regex.Pattern;

/**
 * The connection as the work gets it: it cannot end the claim's transaction, nor go on after a deadlock has. MySQL would put
 * later statements in a new transaction, and lets that write even if the session has been made read-only.
 */
final class WorkConnection {
  private static final Pattern ENDING = Pattern.compile(
      "\\s*(commit|rollback|end|abort|begin|start)(\\s+(work|transaction))?[\\s;]*", Pattern.CASE_INSENSITIVE);

  final Connection connection;
  /** The deadlock or the failure to serialize that the work has met, or null. */
  volatile SQLException conflict;

  WorkConnection(Connection real) {
    connection = guard(Connection.class, real);
  }

  private <T> T guard(Class<T> type, Object real) {
    return type.cast(Proxy.newProxyInstance(WorkConnection.class.getClassLoader(), new Class<?>[] {type},
        (proxy, method, args) -> "equals".equals(method.getName()) ? proxy == args[0] : call(real, method, args)));
  }

  private Object call(Object real, Method method, Object[] args) throws Throwable {
    String name = method.getName();
    Object first = args == null ? null : args[0];
    boolean endsByCall = real instanceof Connection
        && (args == null ? name.matches("commit|rollback|close") : "setAutoCommit".equals(name) && (Boolean) first);
    boolean isSql = first instanceof String
        && (name.startsWith("execute") || name.startsWith("prepare") || "addBatch".equals(name));
    if (endsByCall || isSql && ENDING.matcher((String) first).matches()) {
      throw new SQLException("clockwarden: the work may not end the transaction of its claim; return or throw", conflict);
    }
    if (conflict != null && name.startsWith("execute")) {
      throw new SQLException("clockwarden: the database has undone the transaction of this claim", conflict);
    }
    try {
      Object result = method.invoke(real, args);
      if ("rollback".equals(name)) {
        // A savepoint of the work's own has outlived the conflict, and so has the claim.
        conflict = null;
      }
      Class<?> type = method.getReturnType();
      return type == Connection.class ? connection : Statement.class.isAssignableFrom(type) ? guard(type, result) : result;
    } catch (InvocationTargetException error) {
      if (error.getCause() instanceof SQLException && SqlDialect.isConflict(error.getCause())) {
        conflict = (SQLException) error.getCause();
      }
      throw error.getCause();
    }
  }
}
