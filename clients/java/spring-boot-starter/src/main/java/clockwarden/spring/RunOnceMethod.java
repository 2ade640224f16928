package clockwarden.spring;

import clockwarden.Job;
import clockwarden.Jobs;
import clockwarden.Schedule;
import clockwarden.ScheduledJob;
import java.lang.reflect.Method;
import java.time.Instant;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.BeansException;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanNotOfRequiredTypeException;
import org.springframework.beans.factory.NoSuchBeanDefinitionException;
import org.springframework.beans.factory.annotation.BeanFactoryAnnotationUtils;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.support.ScheduledMethodRunnable;

/** A method with RunOnce. The scheduler is the one that its Scheduled names, or empty. */
record RunOnceMethod(
    String name, Job job, boolean inTransaction, String scheduler, Schedule schedule, Object bean, Method method) {
  static IllegalStateException misuse(Method method, String message) {
    return new IllegalStateException(
        "@RunOnce on " + method.getDeclaringClass().getName() + "." + method.getName() + ": " + message);
  }

  /** Spring destroys the bean behind a proxy. */
  boolean isOf(Object other) {
    return bean == other || AopProxyUtils.getSingletonTarget(bean) == other;
  }

  /** Finds the beans that it needs, and returns what starts its schedule. */
  Supplier<ScheduledJob> prepare(BeanFactory beans) {
    Jobs jobs = beans.getBean(Jobs.class);
    // On the proxy, so that the method's own @Transactional and other advice apply.
    Runnable call = new ScheduledMethodRunnable(bean, AopUtils.selectInvocableMethod(method, bean.getClass()));
    try {
      Job placed = scheduler.isEmpty() ? job : job.runOn(threadsOfScheduler(beans));
      // A test with no database has nothing to commit.
      if (!inTransaction || beans.getBean(ClockwardenProperties.class).jobStore() == ClockwardenProperties.Store.MEMORY
          && beans.getBeanProvider(DataSource.class).getIfAvailable() == null) {
        return () -> jobs.schedule(placed, schedule, run -> call.run());
      }
      MethodTransaction transaction = new MethodTransaction(beans, method, AopProxyUtils.ultimateTargetClass(bean));
      return () -> jobs.schedule(placed.inTransaction(transaction), schedule, run -> transaction.perform(run, call));
    } catch (IllegalArgumentException | BeansException error) {
      throw misuse(method, error.getMessage());
    }
  }

  private Executor threadsOfScheduler(BeanFactory beans) {
    try {
      TaskScheduler threads = BeanFactoryAnnotationUtils.qualifiedBeanOfType(beans, TaskScheduler.class, scheduler);
      // A time that has come, whatever the wall clock does.
      return task -> threads.schedule(task, Instant.EPOCH);
    } catch (NoSuchBeanDefinitionException | BeanNotOfRequiredTypeException error) {
      return BeanFactoryAnnotationUtils.qualifiedBeanOfType(beans, ScheduledExecutorService.class, scheduler);
    }
  }
}
