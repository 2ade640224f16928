package app;

import clockwarden.ClockGuard;
import clockwarden.spring.ClockwardenAutoConfiguration;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** The least application with the starter. It prints its guard's verdict and its own property "fence", and ends. */
final class Checker {
  private Checker() {}

  /** Runs it. */
  public static void main(String[] args) {
    try (var context = new SpringApplicationBuilder(ClockwardenAutoConfiguration.class).web(WebApplicationType.NONE).run(args)) {
      System.out.println(context.getBean(ClockGuard.class).check() + ", fence " + context.getEnvironment().getProperty("fence"));
    }
  }
}
