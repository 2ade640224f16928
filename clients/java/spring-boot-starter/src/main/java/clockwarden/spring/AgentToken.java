package clockwarden.spring;

import java.util.HashMap;
import java.util.Map;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MutablePropertySources;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Spring reads CLOCKWARDEN_TOKEN as clockwarden.token, but under "clockwarden run" that variable is the fencing token. */
final class AgentToken {
  private static final String SOURCE = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;

  private AgentToken() {}

  /** The property, with CLOCKWARDEN_AGENT_TOKEN in the place of that variable. It may be null. */
  static String of(ConfigurableEnvironment environment, ClockwardenProperties properties) {
    Map<String, Object> variables = new HashMap<>(environment.getSystemEnvironment());
    MutablePropertySources sources = new MutablePropertySources(environment.getPropertySources());
    Object token = variables.getOrDefault("CLOCKWARDEN_AGENT_TOKEN", "");
    if ("".equals(token) && !variables.containsKey("CLOCKWARDEN_JOB") || !sources.contains(SOURCE)) {
      return properties.token();
    }
    variables.compute("CLOCKWARDEN_TOKEN", (name, fencing) -> "".equals(token) ? null : token);
    sources.replace(SOURCE, new SystemEnvironmentPropertySource(SOURCE, variables));
    // This one is a view of all the others as they were.
    sources.stream().filter(ConfigurationPropertySources::isAttachedConfigurationPropertySource)
        .forEach(view -> sources.remove(view.getName()));
    return new Binder(ConfigurationPropertySources.from(sources), new PropertySourcesPlaceholdersResolver(sources))
        .bind("clockwarden.token", String.class).orElse(null);
  }
}
