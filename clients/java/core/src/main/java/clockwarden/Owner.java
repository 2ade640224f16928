package clockwarden;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/** Who made a claim. */
final class Owner {
  private static final String HOST = hostName();
  /** Names the boot and the namespace in which a pid means something. */
  private static final String PID_SPACE = pidSpace();

  private Owner() {}

  static Map<String, Object> here(String id) {
    Map<String, Object> owner = new LinkedHashMap<>();
    owner.put("id", id);
    owner.put("host", HOST);
    owner.put("pid", ProcessHandle.current().pid());
    owner.put("pidSpace", PID_SPACE);
    return owner;
  }

  static String ofLock(String id) {
    return id + ":" + HOST + ":" + ProcessHandle.current().pid();
  }

  /** On its own host there is no need to wait for the heartbeat to lapse. */
  static boolean hasExitedHere(Map<?, ?> owner) {
    // Where /proc hides other users' processes, it hides the first one too.
    return PID_SPACE != null && PID_SPACE.equals(owner.get("pidSpace")) && Files.isReadable(Path.of("/proc/1/stat"))
        && Files.notExists(Path.of("/proc/" + ((Number) owner.get("pid")).longValue()));
  }

  private static String pidSpace() {
    try {
      return firstLineOf("/proc/sys/kernel/random/boot_id") + " " + Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
    } catch (IOException error) {
      return null;
    }
  }

  /** Not from InetAddress, which would ask DNS. */
  private static String hostName() {
    try {
      return firstLineOf("/proc/sys/kernel/hostname");
    } catch (IOException error) {
      return System.getenv().getOrDefault("HOSTNAME", "unknown");
    }
  }

  private static String firstLineOf(String path) throws IOException {
    return Files.readAllLines(Path.of(path)).get(0);
  }
}
