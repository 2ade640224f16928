package clockwarden.spring;

import clockwarden.JobRun;
import clockwarden.Transactions;
import java.lang.reflect.Method;
import java.util.Set;
import javax.sql.DataSource;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.ConfigurableBeanFactory;
import org.springframework.beans.factory.config.EmbeddedValueResolver;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.annotation.TransactionManagementConfigurer;
import org.springframework.transaction.interceptor.NoRollbackRuleAttribute;
import org.springframework.transaction.interceptor.RuleBasedTransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.ResourceTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionSynchronizationUtils;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.Assert;

/** The transaction that a claim shares with a method, as the method's Transactional describes it. */
final class MethodTransaction implements Transactions {
  private static final Set<Integer> APART = Set.of(TransactionDefinition.PROPAGATION_REQUIRES_NEW,
      TransactionDefinition.PROPAGATION_NOT_SUPPORTED, TransactionDefinition.PROPAGATION_NEVER);

  private final DataSource pool;
  private final PlatformTransactionManager manager;
  private final DefaultTransactionDefinition definition;

  /** Throws an IllegalArgumentException for what it cannot honour. */
  MethodTransaction(BeanFactory beans, Method method, Class<?> type) {
    AnnotationTransactionAttributeSource annotations = new AnnotationTransactionAttributeSource(false);
    annotations.setEmbeddedValueResolver(new EmbeddedValueResolver((ConfigurableBeanFactory) beans));
    TransactionAttribute own = annotations.getTransactionAttribute(method, type);
    definition = own == null ? new DefaultTransactionDefinition() : new DefaultTransactionDefinition(own);
    require(!APART.contains(definition.getPropagationBehavior()), "must join the transaction, or a slot could take effect twice");
    require(!definition.isReadOnly(), "must not be readOnly, since the claim is a write");
    require(!(own instanceof RuleBasedTransactionAttribute rules)
        || rules.getRollbackRules().stream().noneMatch(NoRollbackRuleAttribute.class::isInstance),
        "must not have noRollbackFor or dontRollbackOn, since every exception undoes the slot; catch it in the method");
    definition.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRED);

    pool = JdbcBeans.poolOf(beans);
    Object chosen = own == null ? beans.getBean(PlatformTransactionManager.class) : new Managers(beans).chosenBy(own, type);
    // A JPA manager's resource is not its DataSource, so only the primary one is taken on trust, until its first run.
    require(chosen instanceof ResourceTransactionManager local && local.getResourceFactory() instanceof DataSource
        ? TransactionSynchronizationUtils.sameResourceFactory(local, pool)
        : chosen == beans.getBeanProvider(PlatformTransactionManager.class).getIfUnique(),
        "must use a transaction manager of the primary DataSource, or the work would commit apart from the claim");
    manager = (PlatformTransactionManager) chosen;
  }

  @Override
  public void run(Body body) throws Exception {
    TransactionStatus status = manager.getTransaction(definition);
    try {
      if (!(TransactionSynchronizationManager.getResource(pool) instanceof ConnectionHolder holder)) {
        throw new IllegalStateException("the primary transaction manager is not that of the primary DataSource");
      }
      body.run(holder.getConnection());
    } catch (Exception | Error error) {
      try {
        manager.rollback(status);
      } catch (RuntimeException second) {
        error.addSuppressed(second);
      }
      throw error;
    }
    manager.commit(status);
  }

  /** Meanwhile Spring hands out the run's connection, which cannot commit without the claim. */
  void perform(JobRun run, Runnable method) {
    ConnectionHolder real = (ConnectionHolder) TransactionSynchronizationManager.getResource(pool);
    ConnectionHolder guarded = new ConnectionHolder(run.connection(), true);
    guarded.setSynchronizedWithTransaction(true);
    if (real.hasTimeout()) {
      guarded.setTimeoutInMillis(real.getTimeToLiveInMillis());
    }
    rebind(guarded);
    try {
      new TransactionTemplate(manager).executeWithoutResult(status -> {
        method.run();
        // Left to the commit, each of these would look like a failure of the store, and be tried again.
        if (status.isRollbackOnly()) {
          throw new UnexpectedRollbackException("the method has returned, but its transaction was marked as rollback-only");
        }
        status.flush();
      });
    } finally {
      rebind(real);
    }
  }

  private void rebind(ConnectionHolder holder) {
    TransactionSynchronizationManager.unbindResource(pool);
    TransactionSynchronizationManager.bindResource(pool, holder);
  }

  private static void require(boolean condition, String rule) {
    Assert.isTrue(condition, "with transaction = true, its @Transactional " + rule);
  }

  /** Spring's own choice: by the annotation's name, the bean's Qualifier, a configurer, or the type. */
  private static final class Managers extends TransactionAspectSupport {
    Managers(BeanFactory beans) {
      setBeanFactory(beans);
      beans.getBeanProvider(TransactionManagementConfigurer.class)
          .ifUnique(configurer -> setTransactionManager(configurer.annotationDrivenTransactionManager()));
    }

    TransactionManager chosenBy(TransactionAttribute attribute, Class<?> type) {
      return determineTransactionManager(attribute, type);
    }
  }
}
