import { readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, inject } from 'vitest';
import { ROOT } from '../../rig/root.ts';
import { sqlDatabase } from '../../rig/stores.ts';
import { stubAgent } from '../../rig/stubs.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';
import { dataSourceFlags, QUICK, startJava } from './driver.ts';
import { run } from './setup.ts';

const page = readFileSync(`${ROOT}docs/java.md`, 'utf8');
const blocks = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);
const [first, ...others] = blocks('java');

describe('docs/java.md', () => {
  test('opens with a program that runs as it is, and then on PostgreSQL', { timeout: 400_000 }, async ({ rig }) => {
    const named = [...page.matchAll(/^`([\w/.]+)`:\n\n```\w+\n(.*?)```/gms)];
    const [pom, , properties] = named.map(([, name, text]) => rig.file(name, text));
    expect(named[1][2]).toBe(first);
    const untilSettles = async (app) => {
      const settled = () => /^settling (\S+)\n/m.exec(app.stdout);
      await until(() => settled() || app.child.exitCode !== null, undefined, { timeoutMs: 300_000 });
      expect(settled(), app.stdout).not.toBe(null);
      await app.stop();
      return Date.parse(settled()[1]);
    };
    const [program, ...args] = blocks('sh')[1].trim().split(' ');
    const env = { ...process.env, JAVA_TOOL_OPTIONS: QUICK.join(' ') };
    expect((await untilSettles(rig.start(program, args, { cwd: dirname(pom), env }))) % 5000).toBe(0);

    const { url, query } = await sqlDatabase(rig, 'PostgreSQL');
    writeFileSync(properties, blocks('properties')[1]);
    // Without what the starter can do without.
    const isOptional = (jar) =>
      /actuator|health|micrometer-(core|metrics|jakarta)|boot-.*micrometer|shedlock|tomcat|webmvc/.test(jar);
    const jars = inject('exampleClasspath').split(':').slice(1);
    const own = [dirname(properties), `${rig.folder}/target/classes`];
    const classpath = [...own, ...jars.filter((jar) => !isOptional(jar))].join(':');
    const slotMs = await untilSettles(startJava(rig, ['shop.Shop', ...dataSourceFlags(url)], { classpath }));
    expect((await query("SELECT document FROM clockwarden_v1 WHERE kind = 'job'"))[0].document).toContain(slotMs);
  });

  test('has other snippets that compile', ({ rig }) => {
    const packages = [
      'clockwarden',
      'clockwarden.redisson',
      'clockwarden.shedlock',
      'java.time',
      'org.redisson.api',
      'net.javacrumbs.shedlock.core',
    ];
    const given =
      'javax.sql.DataSource pool; Instant slot; ClockGuard clock; RedissonClient redisson; LockProvider provider;';
    const methods = others.map((code, index) => `void snippet${index}() throws Exception {\n${code}}`);
    const source = `${packages.map((name) => `import ${name}.*;`).join('')}
      class Snippets { ${given} void settle(Instant slot, java.sql.Connection connection) {} ${methods.join('\n')} }`;
    const classpath = `${inject('classpath')}:${inject('exampleClasspath')}`;
    expect(run('javac', '-proc:none', '-cp', classpath, '-d', rig.folder, rig.file('Snippets.java', source))).toBe('');
    expect(methods.length).toBeGreaterThan(2);
  });

  test("has one file that needs only Java 11, in any package, beside classes with its parts' names", async ({
    rig,
  }) => {
    const guard = readFileSync(`${ROOT}client/java/ClockGuard.java`, 'utf8').replace(
      'package clockwarden;',
      'package shop;',
    );
    const main = `package shop;
      class Json {}
      class Main {
        public static void main(String[] args) {
          ClockGuard clock = ClockGuard.connect(new ClockGuard.Options().url(args[0]).timeout(java.time.Duration.ofSeconds(20)));
          System.out.print(clock.check() + " " + (Math.abs(clock.steadyClock().millis() - System.currentTimeMillis()) < 60_000));
        }
      }`;
    const files = [rig.file('ClockGuard.java', guard), rig.file('Main.java', main)];
    run('javac', '--release', '11', '-Xlint:all', '-Werror', '-cp', rig.folder, '-d', rig.folder, ...files);
    const jvm = startJava(rig, ['shop.Main', (await stubAgent(rig)).url], { classpath: rig.folder });
    expect([await jvm.exited, jvm.stdout]).toEqual([0, 'safe (ok) true']);
  });
});
