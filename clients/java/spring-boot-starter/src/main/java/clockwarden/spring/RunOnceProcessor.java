package clockwarden.spring;

import clockwarden.Job;
import java.lang.reflect.Method;
import java.time.ZoneId;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.StringUtils;
import org.springframework.util.StringValueResolver;

/**
 * Stands in for the processor that EnableScheduling brings. A method with RunOnce never gets Spring's trigger, which sets
 * an alarm by the wall clock, and so fires early, late or not at all after a step. All others go to it as ever.
 */
final class RunOnceProcessor extends ScheduledAnnotationBeanPostProcessor {
  private static final String SHEDLOCK = "net.javacrumbs.shedlock.spring.annotation.SchedulerLock";

  private BeanFactory beans;
  private StringValueResolver placeholders;
  private volatile RunOnceMethods methods;

  @Override
  public void setBeanFactory(BeanFactory beanFactory) {
    super.setBeanFactory(beanFactory);
    beans = beanFactory;
  }

  @Override
  public void setEmbeddedValueResolver(StringValueResolver resolver) {
    super.setEmbeddedValueResolver(resolver);
    placeholders = resolver;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String beanName) {
    Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
    if (AnnotationUtils.isCandidateClass(type, RunOnce.class)) {
      // Alone it would protect nothing, and nobody would know.
      ReflectionUtils.doWithMethods(type, method -> require(
          !AnnotatedElementUtils.getMergedRepeatableAnnotations(method, Scheduled.class, Schedules.class).isEmpty(),
          method, "it needs @Scheduled(cron = ...) beside it"), method -> method.isAnnotationPresent(RunOnce.class));
    }
    return super.postProcessAfterInitialization(bean, beanName);
  }

  @Override
  protected void processScheduled(Scheduled scheduled, Method method, Object bean) {
    RunOnce once = AnnotatedElementUtils.findMergedAnnotation(method, RunOnce.class);
    if (once == null) {
      super.processScheduled(scheduled, method, bean);
      return;
    }
    String cron = resolve(scheduled.cron());
    if (Scheduled.CRON_DISABLED.equals(cron)) {
      return;
    }
    require(!cron.isEmpty(), method, "it needs a cron, since replicas share no slots at a fixed rate or delay");
    Class<?> type = AopProxyUtils.ultimateTargetClass(bean);
    boolean isAsync =
        AnnotatedElementUtils.hasAnnotation(method, Async.class) || AnnotatedElementUtils.hasAnnotation(type, Async.class);
    require(method.getParameterCount() == 0 && method.getReturnType() == void.class && !isAsync, method,
        "the method must be void, take no argument and not be @Async, since a slot has run when it returns");
    require(!MergedAnnotations.from(method, SearchStrategy.TYPE_HIERARCHY).isPresent(SHEDLOCK), method,
        "remove @SchedulerLock, since a slot that it skips would count as run");
    require(once.catchUp().isEmpty() || once.maxLate().isEmpty() || "latest".equals(resolve(once.catchUp())), method,
        "give catchUp or maxLate, not both");
    methods = beans.getBean(RunOnceMethods.class);
    try {
      String zone = resolve(scheduled.zone());
      ZoneId zoneId = zone.isEmpty() ? ZoneId.systemDefault() : StringUtils.parseTimeZoneString(zone).toZoneId();
      String name = resolve(once.value());
      methods.add(new RunOnceMethod(name, jobOf(name, once), once.transaction(), resolve(scheduled.scheduler()),
          new CronSchedule(cron, zoneId), bean, method));
    } catch (IllegalArgumentException error) {
      throw RunOnceMethod.misuse(method, error.getMessage());
    }
  }

  @Override
  public boolean requiresDestruction(Object bean) {
    return super.requiresDestruction(bean) || methods != null && methods.has(bean);
  }

  @Override
  public void postProcessBeforeDestruction(Object bean, String beanName) {
    super.postProcessBeforeDestruction(bean, beanName);
    if (methods != null) {
      methods.remove(bean);
    }
  }

  private Job jobOf(String name, RunOnce once) {
    ClockwardenProperties properties = beans.getBean(ClockwardenProperties.class);
    Job job = Job.named(name).keep(properties.keep());
    if (!once.maxLate().isEmpty()) {
      return job.maxLate(DurationStyle.detectAndParse(resolve(once.maxLate())));
    }
    String catchUp = once.catchUp().isEmpty() ? properties.catchUp() : resolve(once.catchUp());
    return "latest".equals(catchUp) ? job : job.catchUp(DurationStyle.detectAndParse(catchUp));
  }

  private String resolve(String text) {
    String resolved = placeholders.resolveStringValue(text);
    return resolved == null ? "" : resolved.strip();
  }

  private static void require(boolean condition, Method method, String message) {
    if (!condition) {
      throw RunOnceMethod.misuse(method, message);
    }
  }
}
