needs: {programs: [java, javac, jar], apt: [default-jdk-headless]}
engines: [native, docker]
given: |
  cat > H.java <<'END'
  public class H {
      public static void main(String[] args) throws Exception {
          System.out.println("héllo " + 6 * Integer.parseInt(args[0]));
          System.out.println(java.security.MessageDigest.getInstance("SHA-256").digest()[0]);
          System.out.println(javax.net.ssl.SSLContext.getDefault().getProtocol());
      }
  }
  END
cases:
  source-file:
    run: java H.java 7
    prints: héllo 42
  compile-and-pack:
    given: "echo 'Created-By: Ann' > manifest  # or it has the JDK's patch level, which an image need not share"
    run: javac -d classes H.java && jar cfme h.jar manifest H -C classes . && java -jar h.jar 2
    prints: héllo 12
  exception:
    run: java H.java seven
    exit_code: 1
    prints: NumberFormatException
  home-and-temporary-files:
    engines: [native]
    run: |
      cat > P.java <<'END'
      import java.nio.file.*;
      public class P {
          public static void main(String[] args) throws Exception {
              System.out.println(Files.isWritable(Path.of(System.getProperty("user.home"))));
              Files.delete(Files.createTempFile("a", "b"));
          }
      }
      END
      java P.java
    prints: "true"
