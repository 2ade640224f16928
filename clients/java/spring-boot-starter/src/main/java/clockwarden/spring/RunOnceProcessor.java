package clockwarden.spring;

import clockwarden.Job;
import clockwarden.Schedule;
import java.lang.reflect.Method;
import java.time.Duration;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.core.annotation.MergedAnnotations.SearchStrategy;
import org.springframework.format.annotation.DurationFormat;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.scheduling.annotation.ScheduledAnnotationBeanPostProcessor;
import org.springframework.scheduling.annotation.Schedules;
import org.springframework.util.Assert;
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
          method, "it needs @Scheduled beside it"), method -> method.isAnnotationPresent(RunOnce.class));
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
    require(scheduled.fixedDelay() < 0 && resolve(scheduled.fixedDelayString()).isEmpty(), method,
        "use fixedRate or a cron, since replicas share no slots at a fixedDelay");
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
      String name = resolve(once.value());
      Duration delay = durationOf("initialDelay", scheduled.initialDelay(), scheduled.initialDelayString(), scheduled);
      Job job = jobOf(name, once).initialDelay(delay == null ? Duration.ZERO : delay);
      methods.add(new RunOnceMethod(name, job, once.transaction(), resolve(scheduled.scheduler()),
          scheduleOf(cron, scheduled), bean, method));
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

  private Schedule scheduleOf(String cron, Scheduled scheduled) {
    Duration rate = durationOf("fixedRate", scheduled.fixedRate(), scheduled.fixedRateString(), scheduled);
    Assert.isTrue(cron.isEmpty() != (rate == null), "it needs a cron or a fixedRate, and not both");
    if (rate != null) {
      return Schedule.every(rate);
    }
    String zone = resolve(scheduled.zone());
    return new CronSchedule(cron, zone.isEmpty() ? ZoneId.systemDefault() : StringUtils.parseTimeZoneString(zone).toZoneId());
  }

  /** An attribute of Scheduled that is a number or a text, as Spring reads it. Null if it is not given. */
  private Duration durationOf(String attribute, long number, String text, Scheduled scheduled) {
    String given = resolve(text);
    ChronoUnit unit = scheduled.timeUnit().toChronoUnit();
    if (given.isEmpty()) {
      return number < 0 ? null : Duration.of(number, unit);
    }
    Assert.isTrue(number < 0, "give " + attribute + " or " + attribute + "String, not both");
    return DurationFormatterUtils.detectAndParse(given, DurationFormat.Unit.fromChronoUnit(unit));
  }

  private Job jobOf(String name, RunOnce once) {
    ClockwardenProperties properties = beans.getBean(ClockwardenProperties.class);
    Job job = Job.named(name).keep(properties.keep()).attempts(once.attempts()).backoff(Duration.ofMillis(once.backoffMs()));
    String gate = resolve(once.gate());
    job = gate.isEmpty() ? job : job.gate(gate);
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
