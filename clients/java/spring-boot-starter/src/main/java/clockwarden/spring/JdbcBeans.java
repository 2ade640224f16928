package clockwarden.spring;

import javax.sql.DataSource;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;

/** The application's DataSource. Apart from the rest, so that only those who use it need spring-jdbc. */
final class JdbcBeans {
  private JdbcBeans() {}

  static DataSource poolOf(BeanFactory beans) {
    DataSource source = beans.getBean(DataSource.class);
    return source instanceof TransactionAwareDataSourceProxy proxy ? proxy.getTargetDataSource() : source;
  }
}
